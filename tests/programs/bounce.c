/* usage: bounce MOVES. A thread enters and leaves a region while it is moved between two CPUs. */
#include "preload/include/threadstat.h"
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "tests/programs/work.h"

static atomic_bool stop;

static void *enter_regions(void *unused)
{
    name_thread("bounced");
    while (!stop) {
        threadstat_region_begin("step");
        threadstat_region_end("step");
    }
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    pthread_t worker = start_thread(enter_regions, NULL);
    for (long move = strtol(argv[1], NULL, 10); move > 0; move--) {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(move % 2, &only);
        CHECK(pthread_setaffinity_np(worker, sizeof(only), &only) == 0);
        usleep(500);
    }
    stop = true;
    join_thread(worker);
    return 0;
}
