/*
 * One region of one thread. Only the owner changes it, without a lock. The last lines may be
 * written by another thread, or by a signal handler in the middle of a change. So the totals exist
 * twice: the owner drafts one while the other stands, and then swaps them.
 */
#ifndef THREADSTAT_REGION_H
#define THREADSTAT_REGION_H

#include "preload/regions/probe.h"

enum phase { PHASE_WORK, PHASE_WAIT, PHASE_CLOSED };
enum { PHASE_COUNT = PHASE_CLOSED };

/* The readings of the totals. A named region has the first two. */
enum part {
    PART_SINCE,                           /* the view when the present phase began */
    PART_SUM,                             /* one for each phase */
    PART_SAMPLE = PART_SUM + PHASE_COUNT, /* likewise: the last measured call, less our reads */
    PART_COUNT = PART_SAMPLE + PHASE_COUNT
};

struct totals {
    uint64_t measured_calls;
    uint64_t covered_calls; /* of the skipped ones, those whose estimate is in the sums */
    enum phase phase;
    bool since_warm_up; /* the phase began before `delay` ended */
    bool unclosed;
    bool barriers_sampled;
    _Alignas(struct reading) char readings[];
};

/* Of an OpenMP region. A recursive call is part of the open one, be that measured or skipped. */
enum use { USE_UNMEASURED, USE_IDLE, USE_OPEN };

struct region {
    uintptr_t key;
    struct region *next_in_bucket;
    struct site *site; /* NULL for a named region */
    atomic_uint version;
    _Atomic uint64_t skipped_calls;
    uint64_t calls_to_skip;
    uint64_t skip_until_ns; /* at the latest, on the coarse clock */
    enum use use;
    unsigned skipping_level;
    struct region *outer_skipping;
    struct totals *totals[2];
    _Atomic(struct region *) next;
    struct region *outer; /* for good if named; else while it is open */
    unsigned depth;
    const char *name;
    struct region *begun_next; /* after this one, the last time */
    struct openmp_call *call;
};

static inline size_t totals_size(const struct region *region)
{
    size_t parts = region->site ? PART_COUNT : PART_SUM + 1;
    return sizeof(struct totals) + parts * reading_size(&run.plan);
}

static inline struct reading *totals_part(const struct totals *totals, unsigned part)
{
    return (struct reading *)(void *)(totals->readings + part * reading_size(&run.plan));
}

/* The view from which the present phase counts. */
static inline const struct reading *totals_since(const struct totals *totals,
                                                 const struct probe *probe)
{
    return totals->since_warm_up ? probe->warm : totals_part(totals, PART_SINCE);
}

static inline const struct totals *region_totals(const struct region *region)
{
    return region->totals[atomic_load_explicit(&region->version, memory_order_relaxed) & 1];
}

/* Under the state lock. Starts from zero, in `phase`. */
void region_clear(struct region *region, enum phase phase);
/* The other totals, to fill and then publish. */
static inline struct totals *region_spare(struct region *region)
{
    unsigned version = atomic_load_explicit(&region->version, memory_order_relaxed);
    /* A reader who still copies this buffer must see the version that retired it. */
    atomic_thread_fence(memory_order_release);
    return region->totals[~version & 1];
}

/* The same, as a copy of those that stand. */
static inline struct totals *region_draft(struct region *region)
{
    return memcpy(region_spare(region), region_totals(region), totals_size(region));
}

static inline void region_publish(struct region *region)
{
    unsigned version = atomic_load_explicit(&region->version, memory_order_relaxed);
    atomic_store_explicit(&region->version, version + 1, memory_order_release);
}

/* Opens a closed region in place, once PART_SINCE, which meant nothing until now, is filled. */
static inline void region_open(struct region *region, bool since_warm_up)
{
    unsigned version = atomic_load_explicit(&region->version, memory_order_relaxed);
    struct totals *totals = region->totals[version & 1];
    totals->since_warm_up = since_warm_up;
    /* A reader who finds it open must have copied the whole of that, or else copies again. */
    atomic_store_explicit(&region->version, version + 2, memory_order_release);
    atomic_thread_fence(memory_order_release);
    totals->phase = PHASE_WORK;
}

/* For any thread. `copy` takes `totals_size`. */
void region_snapshot(const struct region *region, struct totals *copy);

#endif
