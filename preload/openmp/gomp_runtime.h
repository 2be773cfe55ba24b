/*
 * The libgomp that a caller would have reached without us. A process may hold several, each seen by
 * some libraries only: Python's packages bring their own, under names of their own.
 */
#ifndef THREADSTAT_GOMP_RUNTIME_H
#define THREADSTAT_GOMP_RUNTIME_H

#include <stdbool.h>

/* clang-format off */
#define GOMP_FUNCTIONS(X) \
    X(parallel) X(parallel_reductions) X(parallel_sections) \
    X(parallel_loop_static) X(parallel_loop_dynamic) X(parallel_loop_guided) \
    X(parallel_loop_nonmonotonic_dynamic) X(parallel_loop_nonmonotonic_guided) \
    X(parallel_loop_runtime) X(parallel_loop_nonmonotonic_runtime) \
    X(parallel_loop_maybe_nonmonotonic_runtime) \
    X(parallel_start) X(parallel_sections_start) X(parallel_loop_static_start) \
    X(parallel_loop_dynamic_start) X(parallel_loop_guided_start) X(parallel_loop_runtime_start) \
    X(parallel_end) \
    X(barrier) X(barrier_cancel) X(loop_end) X(loop_end_cancel) X(sections_end) \
    X(sections_end_cancel) X(single_copy_start) X(single_copy_end) \
    X(workshare_task_reduction_unregister) \
    X(task) X(taskloop) X(taskloop_ull)
/* clang-format on */

struct gomp_runtime {
    bool measured; /* false if turned off, or if it is libomp, or another tool is in between */
    int (*count_threads)(void); /* omp_get_num_threads */
#define DECLARE(name) void *(name);
    GOMP_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* Lives for good. NULL if the code there gives no clue; for a NULL `caller`, any runtime. */
const struct gomp_runtime *gomp_runtime_find(const void *caller);

#endif
