#include "preload/regions/totals.h"

bool totals_create(struct totals *totals, struct arena *arena)
{
    totals->since = readings_new(arena);
    totals->copies[0].counts = readings_new(arena);
    totals->copies[1].counts = readings_new(arena);
    return totals->since && totals->copies[0].counts && totals->copies[1].counts;
}

void totals_restart(struct totals *totals, uint64_t start)
{
    struct total *standing = &totals->copies[totals->version & 1];
    *standing = (struct total){.counts = standing->counts};
    readings_clear(standing->counts);
    readings_clear(totals->since);
    totals->since_start = totals->start = totals->start ? start : 0;
}

void totals_take_snapshot(const struct totals *totals, struct totals_snapshot *snapshot)
{
    struct reading *counts = snapshot->total.counts;
    unsigned version = 0;
    do {
        version = totals->version;
        snapshot->start = totals->start;
        snapshot->has_since = totals->since_start == snapshot->start;
        snapshot->total = totals->copies[version & 1];
        readings_copy(counts, snapshot->total.counts);
        readings_copy(snapshot->since, totals->since);
        atomic_thread_fence(memory_order_acquire);
    } while (totals->version != version);
    snapshot->total.counts = counts;
    if (snapshot->start == snapshot->total.last_start)
        snapshot->start = 0;
}
