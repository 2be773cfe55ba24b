/* usage: tiny regions|barriers|tasks THREADS COUNT. Prints the real nanoseconds that one takes. */
#include <omp.h>
#include <string.h>

#include "preload/regions/ticks.h"
#include "tests/programs/work.h"

enum { LENGTH = 1024 };
static double numbers[LENGTH];

/* Whoever tells work from waiting must at least look at a clock on each side of a barrier. */
static const char *reads_clock;

static void step(void)
{
#pragma omp for nowait
    for (int i = 0; i < LENGTH; i++)
        numbers[i] = numbers[i] * 0.5 + 1;
    if (reads_clock)
        ticks_now();
#pragma omp barrier
    if (reads_clock)
        ticks_now();
}

static void regions(long count)
{
    for (long round = 0; round < count; round++) {
#pragma omp parallel for
        for (int i = 0; i < LENGTH; i++)
            numbers[i] = numbers[i] * 0.5 + 1;
    }
}

static void barriers(long count)
{
#pragma omp parallel
    for (long round = 0; round < count; round++)
        step();
}

static void tasks(long count)
{
#pragma omp parallel
#pragma omp single
    for (long round = 0; round < count; round++) {
#pragma omp task
        run_instructions(4000);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    void (*run)(long) = strcmp(argv[1], "regions") == 0    ? regions
                        : strcmp(argv[1], "barriers") == 0 ? barriers
                                                           : tasks;
    reads_clock = getenv("TINY_READS_CLOCK");
    omp_set_num_threads((int)strtol(argv[2], NULL, 10));
    long count = strtol(argv[3], NULL, 10);
    run(count / 10);
    double start = omp_get_wtime();
    run(count);
    printf("%.1f\n", (omp_get_wtime() - start) * 1e9 / (double)count);
    return numbers[0] < 0;
}
