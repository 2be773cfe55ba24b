/* libgomp's entry points that start a team, wait at a barrier or make a task. */
#include "preload/openmp/gomp.h"

/*
 * Each has libgomp's version, but not as its default. Code that was linked with libgomp gets it,
 * while a weak reference or dlsym that probes for a runtime finds what it would without us.
 */
#define GOMP_HOOK(type, name, version, ...)                                    \
    __attribute__((visibility("default"))) type hook_GOMP_##name(__VA_ARGS__); \
    __asm__(".symver hook_GOMP_" #name ", GOMP_" #name "@GOMP_" version);      \
    type hook_GOMP_##name(__VA_ARGS__)
#define NEXT(runtime, name) ((__typeof__(&hook_GOMP_##name))(runtime)->name)
#define LIST(...) __VA_ARGS__

/* `parameters` and `arguments` are those after the function and its data, in parentheses. */
#define TEAM_HOOK(name, version, parameters, arguments)                                      \
    GOMP_HOOK(void, name, version, outlined_function *function, void *data, LIST parameters) \
    {                                                                                        \
        struct gomp_call call = gomp_prepare_team(function, data, false);                    \
        NEXT(call.runtime, name)(call.function, call.data, LIST arguments);                  \
        gomp_end_team(&call);                                                                \
    }
#define OLD_TEAM_HOOK(name, parameters, arguments)                                         \
    GOMP_HOOK(void, name, "1.0", outlined_function *function, void *data, LIST parameters) \
    {                                                                                      \
        struct gomp_call call = gomp_prepare_team(function, data, false);                  \
        NEXT(call.runtime, name)(call.function, call.data, LIST arguments);                \
        gomp_lead_old_team(&call);                                                         \
    }
#define TASK_HOOK(name, version, parameters, arguments)                                            \
    GOMP_HOOK(void, name, version, outlined_function *function, void *data, void *copy, long size, \
              long alignment, LIST parameters)                                                     \
    {                                                                                              \
        struct gomp_call call = gomp_prepare_task(function, data);                                 \
        NEXT(call.runtime, name)(call.function, call.data, copy, size, alignment, LIST arguments); \
    }

#define LOOP_PARAMETERS unsigned threads, long start, long end, long step
#define LOOP_ARGUMENTS threads, start, end, step
#define CHUNKED_LOOP_HOOK(name, version)                                    \
    TEAM_HOOK(name, version, (LOOP_PARAMETERS, long chunk, unsigned flags), \
              (LOOP_ARGUMENTS, chunk, flags))
#define RUNTIME_LOOP_HOOK(name, version) \
    TEAM_HOOK(name, version, (LOOP_PARAMETERS, unsigned flags), (LOOP_ARGUMENTS, flags))
#define OLD_CHUNKED_LOOP_HOOK(name) \
    OLD_TEAM_HOOK(name, (LOOP_PARAMETERS, long chunk), (LOOP_ARGUMENTS, chunk))
#define TASKLOOP_HOOK(name)                                                                   \
    TASK_HOOK(                                                                                \
        name, "4.5",                                                                          \
        (unsigned flags, unsigned long tasks, int priority, long start, long end, long step), \
        (flags, tasks, priority, start, end, step))

TEAM_HOOK(parallel, "4.0", (unsigned threads, unsigned flags), (threads, flags))
TEAM_HOOK(parallel_sections, "4.0", (unsigned threads, unsigned count, unsigned flags),
          (threads, count, flags))
CHUNKED_LOOP_HOOK(parallel_loop_static, "4.0")
CHUNKED_LOOP_HOOK(parallel_loop_dynamic, "4.0")
CHUNKED_LOOP_HOOK(parallel_loop_guided, "4.0")
CHUNKED_LOOP_HOOK(parallel_loop_nonmonotonic_dynamic, "4.5")
CHUNKED_LOOP_HOOK(parallel_loop_nonmonotonic_guided, "4.5")
RUNTIME_LOOP_HOOK(parallel_loop_runtime, "4.0")
RUNTIME_LOOP_HOOK(parallel_loop_nonmonotonic_runtime, "5.0")
RUNTIME_LOOP_HOOK(parallel_loop_maybe_nonmonotonic_runtime, "5.0")

OLD_TEAM_HOOK(parallel_start, (unsigned threads), (threads))
OLD_TEAM_HOOK(parallel_sections_start, (unsigned threads, unsigned count), (threads, count))
OLD_TEAM_HOOK(parallel_loop_runtime_start, (LOOP_PARAMETERS), (LOOP_ARGUMENTS))
OLD_CHUNKED_LOOP_HOOK(parallel_loop_static_start)
OLD_CHUNKED_LOOP_HOOK(parallel_loop_dynamic_start)
OLD_CHUNKED_LOOP_HOOK(parallel_loop_guided_start)

/* Older compilers pass fewer arguments, and their flags tell libgomp not to look at the rest. */
TASK_HOOK(task, "2.0", (bool deferred, unsigned flags, void *depend, int priority, void *detach),
          (deferred, flags, depend, priority, detach))
TASKLOOP_HOOK(taskloop)
TASKLOOP_HOOK(taskloop_ull)

GOMP_HOOK(unsigned, parallel_reductions, "5.0", outlined_function *function, void *data,
          unsigned threads, unsigned flags)
{
    struct gomp_call call = gomp_prepare_team(function, data, true);
    unsigned size =
        NEXT(call.runtime, parallel_reductions)(call.function, call.data, threads, flags);
    gomp_end_team(&call);
    return size;
}

GOMP_HOOK(void, parallel_end, "1.0", void)
{
    gomp_end_old_team(__builtin_return_address(0));
}

#define BARRIER_HOOK(name, version)                                     \
    GOMP_HOOK(uintptr_t, name, version, uintptr_t argument)             \
    {                                                                   \
        return gomp_wait(argument, offsetof(struct gomp_runtime, name), \
                         __builtin_return_address(0));                  \
    }

BARRIER_HOOK(barrier, "1.0")
BARRIER_HOOK(barrier_cancel, "4.0")
BARRIER_HOOK(loop_end, "1.0")
BARRIER_HOOK(loop_end_cancel, "4.0")
BARRIER_HOOK(sections_end, "1.0")
BARRIER_HOOK(sections_end_cancel, "4.0")
BARRIER_HOOK(single_copy_start, "1.0")
BARRIER_HOOK(single_copy_end, "1.0")
BARRIER_HOOK(workshare_task_reduction_unregister, "5.0")
