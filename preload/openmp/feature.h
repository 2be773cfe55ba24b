/* What a thread keeps for OpenMP, and writes at its end. It has none of this until its first call.
 */
#ifndef THREADSTAT_OPENMP_FEATURE_H
#define THREADSTAT_OPENMP_FEATURE_H

#include "preload/openmp/team.h"
#include "preload/regions/meter.h"

enum { PARALLEL_BUCKETS = 256 };
enum phase { PHASE_WORK, PHASE_WAIT, PHASE_COUNT };

/* One thread's part in a parallel region. */
struct parallel_region {
    struct site *site;
    struct parallel_region *next_in_bucket;
    _Atomic uint64_t calls;           /* that have ended */
    _Atomic uint64_t estimated_calls; /* of those, the ones that did not always read the counters */

    /* These are of the open call. */
    _Atomic uint64_t call_start; /* 0 if there is none */
    uint64_t unread_at_start;
    const struct team *led; /* NULL in a worker */
    struct parallel_region *outer;

    struct meter phases[PHASE_COUNT];
    _Atomic(struct parallel_region *) next;
};

struct openmp_thread {
    struct counter_view *view;
    struct parallel_region *innermost; /* of those that are open */
    enum phase phase;

    /* A worker's latest call, and its time between calls. */
    struct membership membership;
    struct meter idle;

    /* A leader's time in calls of several threads: those that have ended, and the open one. */
    _Atomic uint64_t parallel_ticks;
    _Atomic uint64_t parallel_since;
    const struct team *outermost_led;

    _Atomic(struct parallel_region *) first;
    struct parallel_region *last;
    struct parallel_region *buckets[PARALLEL_BUCKETS];
};

extern struct feature openmp_feature;
extern THREAD_LOCAL struct openmp_thread *this_openmp_thread;

/* As own work. Also makes `this_openmp_thread`. Returns NULL if memory has run out. */
struct parallel_region *openmp_add_region(struct counter_view *view, struct site *site);

static inline uint64_t parallel_region_unread(const struct parallel_region *region)
{
    return meter_unread_intervals(&region->phases[PHASE_WORK]) +
           meter_unread_intervals(&region->phases[PHASE_WAIT]);
}

/* The view's time at which a worker's call ended, or NOT_ENDED. */
static inline uint64_t openmp_call_end(const struct openmp_thread *thread)
{
    uint64_t end = thread->membership.team ? membership_end(thread->membership) : NOT_ENDED;
    /* A worker that is at work has been given some by a team that we do not follow. */
    if (end == NOT_ENDED || thread->phase == PHASE_WORK)
        return NOT_ENDED;
    return excess(end, thread->view->left_out_ticks);
}

static inline uint64_t openmp_parallel_ticks(const struct openmp_thread *thread, uint64_t now)
{
    uint64_t since = owned_get(&thread->parallel_since);
    uint64_t warm = thread->view->warm_ticks;
    return owned_get(&thread->parallel_ticks) +
           (since ? excess(now, since > warm ? since : warm) : 0);
}

#endif
