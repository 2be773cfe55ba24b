/*
 * Parallel regions, whatever the runtime: each thread's work in them, apart from its waiting.
 *
 * Where calls are too short to measure all, the thread that starts a team skips some, for the whole
 * team. The next measured call stands for them. Where barriers within one call are too close
 * together, each thread measures bursts of them, and estimates the work in between from those.
 */
#ifndef THREADSTAT_OPENMP_H
#define THREADSTAT_OPENMP_H

#include "preload/regions/coarse.h"
#include "preload/regions/ledger.h"
#include "preload/regions/sites.h"

/* The calling thread's region for the site, if it has one already. */
static inline struct region *openmp_region(const struct site *site)
{
    struct region *region = this_ledger ? ledger_bucket(this_ledger, site->number) : NULL;
    while (region && __builtin_expect(region->site != site, false))
        region = region->next_in_bucket;
    return region;
}

/*
 * Whether the leader skips this call; if not, it asks `openmp_choose`. Calls are counted off, since
 * a clock would favour those that follow a long gap. The clock only notices that they have grown.
 */
static inline bool openmp_count_off(const struct site *site)
{
    struct region *region = openmp_region(site);
    if (!region || !region->calls_to_skip || coarse_now_ns() > region->skip_until_ns)
        return false;
    region->calls_to_skip -= region->use != USE_OPEN;
    return true;
}

/* By the thread that is about to start a team: whether this call is to be measured. */
bool openmp_choose(struct site *site);

/* The usual case of `openmp_skip`, or NULL. At the call's end, set the region to USE_IDLE. */
static inline struct region *openmp_skip_quickly(const struct site *site)
{
    struct region *region = openmp_region(site);
    if (!region || region->use != USE_IDLE || this_ledger->probe.paused)
        return NULL;
    /* No other thread writes it, so it needs no locked instruction. */
    uint64_t calls = atomic_load_explicit(&region->skipped_calls, memory_order_relaxed);
    atomic_store_explicit(&region->skipped_calls, calls + 1, memory_order_relaxed);
    region->use = USE_OPEN;
    return region;
}

/*
 * By each thread of a team whose call is not measured. Returns false if this thread has nothing to
 * estimate from yet, and should measure the call all the same. Otherwise the end must follow.
 * `site` may be NULL.
 */
bool openmp_skip(const struct site *site);
void openmp_skip_end(void);

/* Bracket a thread's part in a measured call. They nest. */
void openmp_enter(struct site *site);
void openmp_leave(void);

/* How many measured calls the calling thread is in. */
extern THREAD_LOCAL unsigned openmp_level;

/*
 * libomp tells a worker that a region has ended only when it next wakes. So workers join their
 * leader's region after entering, and the leader releases them. With NULL, the wait is left out.
 */
void openmp_join(struct region *leaders);
void openmp_release_team(void);

/* For the last lines. Cuts `span` down to its share of the phase; returns if the call has ended. */
bool openmp_end_open_phase(const struct ledger *ledger, struct totals *copy, struct reading *span,
                           uint64_t read_at_ns);
/* Adds the calls after the last measured one, and holds the sums within `whole`. */
void openmp_finish_estimate(struct totals *copy, uint64_t skipped_calls,
                            const struct reading *whole);

void openmp_become_child(struct ledger *ledger);

#endif
