/* usage: pairs threadstat|papi|read|bare COUNT. Prints the CPU nanoseconds that one takes. */
#include <papi.h>
#include <string.h>

#include "base/system.h"
#include "preload/include/threadstat.h"
#include "tests/bench/overhead/yardstick.h"
#include "tests/programs/work.h"

static threadstat_set set;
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
    int64_t values[1];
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

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    void (*pair)(void) = strcmp(argv[1], "papi") == 0 ? papi_pair : threadstat_pair;
    if (strcmp(argv[1], "read") == 0) {
        CHECK(threadstat_set_create(&set, "cpu_ns") == 0 && threadstat_set_start(set) == 0);
        pair = read_pair;
    } else if (strcmp(argv[1], "bare") == 0) {
        counting_start(&group);
        pair = bare_pair;
    }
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
