#include <threads.h>

#include "preload/guard/real.h"
#include "preload/lifecycle/start.h"
#include "preload/lifecycle/threads.h"

REAL_FUNCTION(pthread_create);
REAL_FUNCTION(thrd_create);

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
