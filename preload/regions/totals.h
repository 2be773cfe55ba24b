/*
 * The sum of a region's intervals in one thread, and the interval that is open. Only that thread
 * changes it, without a lock. The last lines may be written by another thread, or by a signal
 * handler in the middle of a change. So the sum exists twice: the owner fills one copy while the
 * other stands, and then swaps them.
 */
#ifndef THREADSTAT_TOTALS_H
#define THREADSTAT_TOTALS_H

#include <stdatomic.h>

#include "preload/regions/readings.h"

struct total {
    uint64_t intervals;
    uint64_t ticks;
    uint64_t last_start; /* of the last interval that is in it, which is so no longer open */
    struct reading *counts;
};

struct totals {
    _Atomic uint64_t start;       /* tells the open interval from the others; 0 if there is none */
    _Atomic uint64_t since_start; /* the interval that `since` belongs to */
    struct reading *since;        /* the view when that interval began */
    atomic_uint version;
    struct total copies[2];
};

/* Gives zeroed totals their memory, or returns false. */
bool totals_create(struct totals *totals, struct arena *arena);
/* In a forked child: starts from zero. An open interval stays so, with `start` as its start. */
void totals_restart(struct totals *totals, uint64_t start);

/* For the owner of a variable that other threads only read. It needs no locked instruction. */
static inline uint64_t owned_get(const _Atomic uint64_t *variable)
{
    return atomic_load_explicit(variable, memory_order_relaxed);
}

static inline void owned_set(_Atomic uint64_t *variable, uint64_t value)
{
    atomic_store_explicit(variable, value, memory_order_release);
}

static inline void owned_add(_Atomic uint64_t *variable, uint64_t amount)
{
    atomic_store_explicit(variable, owned_get(variable) + amount, memory_order_relaxed);
}

static inline const struct total *totals_standing(const struct totals *totals)
{
    return &totals->copies[atomic_load_explicit(&totals->version, memory_order_relaxed) & 1];
}

/* Closes the open interval, if any, and adds one that counted from `earlier` to `later`. */
static inline void totals_add(struct totals *totals, uint64_t ticks, const struct reading *later,
                              const struct reading *earlier)
{
    unsigned version = atomic_load_explicit(&totals->version, memory_order_relaxed);
    const struct total *before = &totals->copies[version & 1];
    struct total *after = &totals->copies[~version & 1];
    /* A reader who still copies `after` must see the version that retired it. */
    atomic_thread_fence(memory_order_release);
    after->intervals = before->intervals + 1;
    after->ticks = before->ticks + ticks;
    after->last_start = owned_get(&totals->start);
    readings_add_span(after->counts, before->counts, later, earlier);
    atomic_store_explicit(&totals->version, version + 1, memory_order_release);
    owned_set(&totals->start, 0);
}

/* What another thread sees of them. The caller provides the two readings. */
struct totals_snapshot {
    struct total total;
    uint64_t start; /* of the open interval, or 0 */
    bool has_since;
    struct reading *since;
};

#define TOTALS_SNAPSHOT_ON_STACK(sum) \
    ((struct totals_snapshot){.total.counts = (sum), .since = READING_ON_STACK()})

void totals_take_snapshot(const struct totals *totals, struct totals_snapshot *snapshot);

#endif
