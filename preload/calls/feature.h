/* What a thread keeps of its calls into libraries. It has none of this until its first call. */
#ifndef THREADSTAT_CALLS_FEATURE_H
#define THREADSTAT_CALLS_FEATURE_H

#include "preload/calls/imports.h"
#include "preload/regions/meter.h"

enum { CALLS_BUCKETS = 256, MOST_OPEN_CALLS = 64 };

/* One thread's calls to one function. */
struct function_calls {
    const struct function *function;
    struct function_calls *next_in_bucket;
    struct meter *meter; /* if it is a region */
    bool unclosed;       /* a call was left in a way that we did not see */
    /* If it is MPI's, these are of the calls that were made within no other. */
    _Atomic uint64_t mpi_calls;
    _Atomic uint64_t mpi_ticks;
    _Atomic(struct function_calls *) next;
};

struct open_call {
    uintptr_t stack; /* the caller's stack pointer */
    struct function_calls *calls;
    bool is_mpi; /* it is the open MPI call */
    bool is_metered;
};

struct calls_thread {
    struct counter_view *view;
    _Atomic(struct function_calls *) open_mpi;
    _Atomic uint64_t mpi_start; /* 0 if no MPI call is open */
    _Atomic uint64_t mpi_ticks;
    uint64_t mpi_end;       /* of the latest one */
    uint64_t own_gap_ticks; /* the most that we take between two calls in a row */
    size_t depth;
    struct open_call open[MOST_OPEN_CALLS]; /* each is of another function */
    struct function_calls *buckets[CALLS_BUCKETS];
    _Atomic(struct function_calls *) first;
    struct function_calls *last;
};

extern struct feature calls_feature;
extern THREAD_LOCAL struct calls_thread *this_calls_thread;

static inline struct function_calls *calls_find(const struct calls_thread *thread,
                                                const struct function *function)
{
    struct function_calls *calls = thread->buckets[function->number % CALLS_BUCKETS];
    while (calls && __builtin_expect(calls->function != function, false))
        calls = calls->next_in_bucket;
    return calls;
}

/*
 * For a caller that has entered the view. Makes `this_calls_thread`, and what that keeps for the
 * function. Returns NULL if memory has run out.
 */
struct function_calls *calls_add(const struct function *function);

/* The time of the open MPI call. One that began in the warm-up counts from the end of that. */
static inline uint64_t calls_mpi_ticks(const struct counter_view *view, uint64_t start,
                                       uint64_t now)
{
    return excess(now, start > view->warm_ticks ? start : view->warm_ticks);
}

#endif
