#include <threads.h>

#include "preload/guard/real.h"
#include "preload/lifecycle/start.h"
#include "preload/lifecycle/threads.h"

REAL_FUNCTION(pthread_create);
REAL_FUNCTION(thrd_create);
REAL_FUNCTION(pthread_key_create);
REAL_FUNCTION(tss_create);

HOOK(int, pthread_create, pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
     void *argument)
{
    process_start();
    struct thread *thread = thread_create(routine, argument);
    if (!thread)
        return NEXT(pthread_create)(id, attributes, routine, argument);
    int error = NEXT(pthread_create)(id, attributes, thread_run, thread);
    if (error)
        thread_create_failed(thread);
    return error;
}

/* The routine returns an int, which comes back in the same register as a pointer would. */
HOOK(int, thrd_create, thrd_t *id, void *(*routine)(void *), void *argument)
{
    process_start();
    struct thread *thread = thread_create(routine, argument);
    if (!thread)
        return NEXT(thrd_create)(id, routine, argument);
    int result = NEXT(thrd_create)(id, thread_run, thread);
    if (result != thrd_success)
        thread_create_failed(thread);
    return result;
}

HOOK(int, pthread_key_create, pthread_key_t *key, void (*destructor)(void *))
{
    int error = NEXT(pthread_key_create)(key, destructor);
    if (!error && destructor)
        threads_note_key(*key);
    return error;
}

HOOK(int, tss_create, tss_t *key, void (*destructor)(void *))
{
    int result = NEXT(tss_create)(key, destructor);
    if (result == thrd_success && destructor)
        threads_note_key(*key);
    return result;
}
