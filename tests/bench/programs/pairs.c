/* usage: pairs WORK COUNT [EVENTS OF A SET]. Prints the CPU nanoseconds that one step takes. */
#include <papi.h>
#include <string.h>

#include "base/array.h"
#include "base/system.h"
#include "preload/include/threadstat.h"
#include "tests/bench/overhead/yardstick.h"
#include "tests/programs/work.h"

static threadstat_set set;
static int64_t values[THREADSTAT_MAX_SET_LENGTH];
static struct counting group;

static void threadstat_pair(void)
{
    threadstat_region_begin("pair");
    threadstat_region_end("pair");
}

static void papi_pair(void)
{
    CHECK(PAPI_hl_region_begin("pair") == PAPI_OK && PAPI_hl_region_end("pair") == PAPI_OK);
}

static void read_pair(void)
{
    CHECK(threadstat_set_read(set, values) == 0 && threadstat_set_read(set, values) == 0);
}

/* With the real time, which any region needs. */
static void bare_pair(void)
{
    uint64_t answer[1 + EVENT_COUNT];
    for (int edge = 0; edge < 2; edge++) {
        clock_ns(CLOCK_MONOTONIC);
        CHECK(SYSTEM_CALL(SYS_read, group.handles[0], answer, sizeof(answer)) == sizeof(answer));
    }
}

static const char *set_events;

static void set_read(void)
{
    CHECK(threadstat_set_read(set, values) == 0);
}

static void set_stop_and_start(void)
{
    CHECK(threadstat_set_stop(set, values) == 0 && threadstat_set_start(set) == 0);
}

static void set_create(void)
{
    CHECK(threadstat_set_create(&set, set_events) == 0 && threadstat_set_start(set) == 0);
}

static void set_whole_life(void)
{
    CHECK(threadstat_set_stop(set, values) == 0 && threadstat_set_destroy(set) == 0);
    set_create();
}

static int papi_set = PAPI_NULL;
static long long papi_values[EVENT_COUNT];

static void papi_read(void)
{
    CHECK(PAPI_read(papi_set, papi_values) == PAPI_OK);
}

static void papi_stop_and_start(void)
{
    CHECK(PAPI_stop(papi_set, papi_values) == PAPI_OK && PAPI_start(papi_set) == PAPI_OK);
}

static void papi_create(void)
{
    static int codes[EVENT_COUNT];
    static const char *const names[] = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS",
                                        "perf::CONTEXT-SWITCHES", "perf::CPU-MIGRATIONS"};
    for (int i = 0; i < EVENT_COUNT; i++)
        CHECK(codes[i] || (PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT &&
                           PAPI_event_name_to_code(names[i], &codes[i]) == PAPI_OK));
    CHECK(PAPI_create_eventset(&papi_set) == PAPI_OK);
    CHECK(PAPI_add_events(papi_set, codes, EVENT_COUNT) == PAPI_OK);
    CHECK(PAPI_start(papi_set) == PAPI_OK);
}

static void papi_whole_life(void)
{
    CHECK(PAPI_stop(papi_set, papi_values) == PAPI_OK);
    CHECK(PAPI_cleanup_eventset(papi_set) == PAPI_OK);
    CHECK(PAPI_destroy_eventset(&papi_set) == PAPI_OK);
    papi_create();
}

static void start_group(void)
{
    counting_start(&group);
}

static const struct work {
    const char *name;
    void (*step)(void);
    void (*prepare)(void); /* may be NULL */
} works[] = {
    {"threadstat", threadstat_pair, NULL},
    {"papi", papi_pair, NULL},
    {"read", read_pair, set_create},
    {"bare", bare_pair, start_group},
    {"set-read", set_read, set_create},
    {"set-restart", set_stop_and_start, set_create},
    {"set-life", set_whole_life, set_create},
    {"papi-read", papi_read, papi_create},
    {"papi-restart", papi_stop_and_start, papi_create},
    {"papi-life", papi_whole_life, papi_create},
};

int main(int argc, char **argv)
{
    CHECK(argc >= 3);
    const struct work *work = works;
    while (strcmp(work->name, argv[1]) != 0)
        CHECK(++work < works + ARRAY_LENGTH(works));
    set_events = argc > 3 ? argv[3] : "cpu_ns";
    if (work->prepare)
        work->prepare();
    void (*pair)(void) = work->step;
    long count = strtol(argv[2], NULL, 10);
    pair();
    int64_t start_ns = thread_cpu_ns();
    for (long i = 0; i < count; i++)
        pair();
    printf("%.1f\n", (double)(thread_cpu_ns() - start_ns) / (double)count);
    /* PAPI would go on to write an entry for each call. */
    CHECK(fflush(stdout) == 0);
    _exit(0);
}
