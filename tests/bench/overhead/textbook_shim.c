/*
 * The yardstick: per-thread counting as PAPI's manual would have it. Each thread registers, creates
 * a set, adds the events and starts; at its end it stops, writes one line and destroys the set.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <papi.h>
#include <sys/syscall.h>

#include "tests/programs/work.h"

enum { EVENT_COUNT = 4 };

struct start {
    void *(*routine)(void *);
    void *argument;
};

static __typeof__(pthread_create) *next_pthread_create;
static int codes[EVENT_COUNT];
static int output;
static int main_set;

static unsigned long thread_id(void)
{
    return (unsigned long)syscall(SYS_gettid);
}

static int start_counting(void)
{
    int set = PAPI_NULL;
    CHECK(PAPI_register_thread() == PAPI_OK);
    CHECK(PAPI_create_eventset(&set) == PAPI_OK);
    CHECK(PAPI_add_events(set, codes, EVENT_COUNT) == PAPI_OK);
    CHECK(PAPI_start(set) == PAPI_OK);
    return set;
}

static void stop_counting(int set)
{
    long long counts[EVENT_COUNT];
    CHECK(PAPI_stop(set, counts) == PAPI_OK);
    dprintf(output, "%lu %lld %lld %lld %lld\n", thread_id(), counts[0], counts[1], counts[2],
            counts[3]);
    CHECK(PAPI_cleanup_eventset(set) == PAPI_OK);
    CHECK(PAPI_destroy_eventset(&set) == PAPI_OK);
    CHECK(PAPI_unregister_thread() == PAPI_OK);
}

static void *run_thread(void *argument)
{
    struct start start = *(struct start *)argument;
    free(argument);
    int set = start_counting();
    void *result = start.routine(start.argument);
    stop_counting(set);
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
    static const char *const names[EVENT_COUNT] = {
        "perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::CONTEXT-SWITCHES", "perf::CPU-MIGRATIONS"};
    next_pthread_create = dlsym(RTLD_NEXT, "pthread_create");
    output = open("textbook.txt", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    CHECK(output >= 0);
    CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    CHECK(PAPI_thread_init(thread_id) == PAPI_OK);
    for (int i = 0; i < EVENT_COUNT; i++)
        CHECK(PAPI_event_name_to_code(names[i], &codes[i]) == PAPI_OK);
    main_set = start_counting();
}

__attribute__((destructor)) static void end(void)
{
    stop_counting(main_set);
}
