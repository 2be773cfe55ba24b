/* What the yardsticks share: counting around each thread, and one line at its end. */
#include "tests/bench/overhead/yardstick.h"

#include <dlfcn.h>
#include <fcntl.h>

#include "tests/programs/work.h"

struct start {
    void *(*routine)(void *);
    void *argument;
};

static __typeof__(pthread_create) *next_pthread_create;
static int output;
static struct counting main_counting;

static void finish(struct counting *counting)
{
    long long counts[EVENT_COUNT];
    counting_stop(counting, counts);
    dprintf(output, "%d %lld %lld %lld %lld\n", gettid(), counts[0], counts[1], counts[2],
            counts[3]);
}

static void *run_thread(void *argument)
{
    struct start start = *(struct start *)argument;
    struct counting counting;
    free(argument);
    counting_start(&counting);
    void *result = start.routine(start.argument);
    finish(&counting);
    return result;
}

__attribute__((visibility("default"))) int pthread_create(pthread_t *thread,
                                                          const pthread_attr_t *attributes,
                                                          void *(*routine)(void *), void *argument)
{
    struct start *start = malloc(sizeof(*start));
    CHECK(start);
    *start = (struct start){routine, argument};
    return next_pthread_create(thread, attributes, run_thread, start);
}

__attribute__((constructor)) static void begin(void)
{
    next_pthread_create = dlsym(RTLD_NEXT, "pthread_create");
    output = open("yardstick.txt", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    CHECK(output >= 0);
    counting_prepare();
    counting_start(&main_counting);
}

__attribute__((destructor)) static void end(void)
{
    finish(&main_counting);
}
