/* Runs each kind of OpenMP construct, often enough for calls to be skipped, and checks its result.
 */
#include <omp.h>
#include <stdbool.h>

#include "tests/programs/work.h"

enum { LENGTH = 100, SUM = LENGTH * (LENGTH - 1) / 2, ROUNDS = 300, THREADS = 3 };

static int total;

static void add(int amount)
{
#pragma omp atomic
    total += amount;
}

static void expect(int sum)
{
    CHECK(total == sum);
    total = 0;
}

#define PRAGMA(text) _Pragma(#text)
#define LOOP(...)                                  \
    PRAGMA(omp parallel for schedule(__VA_ARGS__)) \
    for (int i = 0; i < LENGTH; i++)               \
        add(i);                                    \
    expect(SUM)

static void loops(void)
{
    LOOP(static, 3);
    LOOP(dynamic, 3);
    LOOP(monotonic : dynamic, 3);
    LOOP(guided);
    LOOP(monotonic : guided);
    LOOP(runtime);
    LOOP(monotonic : runtime);
    LOOP(nonmonotonic : runtime);
#pragma omp parallel for ordered schedule(dynamic)
    for (int i = 0; i < 10; i++) {
#pragma omp ordered
        CHECK(total++ == i);
    }
    expect(10);
}

static void sections_and_singles(void)
{
#pragma omp parallel sections
    {
        add(1);
#pragma omp section
        add(2);
    }
#pragma omp parallel
    {
        int copied = 0;
#pragma omp single copyprivate(copied)
        copied = 10;
#pragma omp sections
        {
            add(100);
#pragma omp section
            add(200);
        }
#pragma omp critical
        total += copied;
    }
    expect(303 + 10 * THREADS);
}

static void task_reductions(void)
{
    int sum = 0;
#pragma omp parallel reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        sum += 5;
    }
#pragma omp parallel
#pragma omp single
#pragma omp taskloop reduction(+ : sum) grainsize(7)
    for (int i = 0; i < LENGTH; i++)
        sum += i;
    CHECK(sum == 5 * THREADS + SUM);
}

static void dependent_tasks(void)
{
    _Alignas(64) int step = 0;
#pragma omp parallel
#pragma omp single nowait
    for (int i = 0; i < 5; i++) {
#pragma omp task depend(inout : step) firstprivate(i) priority(1)
        CHECK(step++ == i);
    }
    CHECK(step == 5);
}

static void cancellation(void)
{
#pragma omp parallel
    {
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
        add(1);
    }
    expect(omp_get_cancellation() ? 0 : THREADS);
#ifndef __clang__
    /* Here the others may already wait at the region's end. libomp 14 hangs on it by itself. */
#pragma omp parallel
    {
        add(1);
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
    }
    expect(THREADS);
#endif
}

static void descend(int depth)
{
#pragma omp parallel num_threads(2) if (depth == 3)
    depth ? descend(depth - 1) : add(1);
}

static void teams(void)
{
#pragma omp teams num_teams(1)
#pragma omp parallel for
    for (int i = 0; i < LENGTH; i++)
        add(i);
    expect(SUM);
}

#ifndef __clang__
void GOMP_parallel_start(void (*function)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);

static void old_body(void *amount)
{
    add(*(int *)amount);
#pragma omp barrier
}

/* As GCC did it before 4.9. */
static void old_start(void)
{
    int amount = 4;
    GOMP_parallel_start(old_body, &amount, 2);
    old_body(&amount);
    GOMP_parallel_end();
    expect(8);
}
#endif

int main(void)
{
    omp_set_num_threads(THREADS);
    for (int round = 0; round < ROUNDS; round++) {
        loops();
        sections_and_singles();
        task_reductions();
        dependent_tasks();
        cancellation();
        descend(3);
        expect(2);
#ifndef __clang__
        old_start();
#endif
    }
    teams();
    return 0;
}
