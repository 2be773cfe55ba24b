/*
 * What a team's leader tells its workers. A worker does not see a parallel region end: libgomp
 * never returns to it from the last barrier, and libomp tells it only when it next wakes. So the
 * leader notes the time here, and the worker looks it up later. Teams are reused but never freed,
 * since a worker may outlive its leader.
 */
#ifndef THREADSTAT_TEAM_H
#define THREADSTAT_TEAM_H

#include "base/system.h"
#include "preload/openmp/sites.h"
#include "preload/regions/ticks.h"

enum { TEAM_ENDS_KEPT = 4 };

/* The workers read it at each call, so it has a cache line to itself. */
struct team {
    _Alignas(64) void *reductions; /* libgomp looks for these in the first word of a call's data */
    void *data;
    struct site *site;
    _Atomic uint64_t ended_calls;
    _Atomic uint64_t end_ticks[TEAM_ENDS_KEPT];

    /* These are the leader's own. */
    struct team *inner; /* for the calls that it leads inside this one's; also links free teams */
    struct team *outer;
    unsigned size;
};

/* The team of the innermost call that the calling thread leads, or NULL. */
extern THREAD_LOCAL struct team *this_team;

/* For a call that the calling thread is about to lead. NULL if there is no memory to be had. */
struct team *team_begin(struct site *site);
/* When the innermost such call has ended, for all of its threads. */
void team_end(uint64_t ticks);
/* Under the state lock, at the thread's end. */
void teams_give_back(void);

/*
 * By the leader, while it has to wait anyway. The write takes the cache line back from the workers,
 * which would otherwise hold up the start of the next call. No worker reads this entry yet.
 */
static inline void team_expect_end(struct team *team)
{
    uint64_t call = atomic_load_explicit(&team->ended_calls, memory_order_relaxed);
    atomic_store_explicit(&team->end_ticks[call % TEAM_ENDS_KEPT], 0, memory_order_relaxed);
}

/* A worker's place in one call. */
struct membership {
    const struct team *team; /* NULL if there is none */
    uint64_t call;
};

#define NOT_ENDED UINT64_MAX

/*
 * When the call ended, in the CPU's ticks; NOT_ENDED; or 0 if that is forgotten, as the leader has
 * since led several calls without this worker. For any thread.
 */
static inline uint64_t membership_end(struct membership membership)
{
    uint64_t later_calls = membership.team->ended_calls - membership.call;
    if (!later_calls)
        return NOT_ENDED;
    return later_calls < TEAM_ENDS_KEPT
               ? membership.team->end_ticks[membership.call % TEAM_ENDS_KEPT]
               : 0;
}

#endif
