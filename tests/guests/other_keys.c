/* Uses the pthread keys of a second libc, in a thread of the first. */
#include <dlfcn.h>
#include <gnu/lib-names.h>

#include "tests/programs/stage.h"

static int (*create)(pthread_key_t *, void (*)(void *));
static void *(*get)(pthread_key_t);
static int (*set)(pthread_key_t, const void *);

static void *use_keys(void *name)
{
    static long value;
    for (long left = number_argument(1); left > 0; left--) {
        pthread_key_t key = 0;
        CHECK(create(&key, NULL) == 0 && !get(key));
        CHECK(set(key, &value) == 0 && get(key) == &value);
    }
    return work_as(name);
}

int main(int argc, char **argv)
{
    set_stage(argc, argv);
    void *other = dlmopen(LM_ID_NEWLM, LIBPTHREAD_SO, RTLD_NOW);
    CHECK(other);
    create = dlsym(other, "pthread_key_create");
    get = dlsym(other, "pthread_getspecific");
    set = dlsym(other, "pthread_setspecific");
    join_thread(start_thread(use_keys, (void *)"keys:500"));

    pthread_key_t first = 0;
    CHECK(pthread_key_create(&first, NULL) == 0);
    printf("the program's first key is %u\n", first);
    return 0;
}
