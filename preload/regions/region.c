#include "preload/regions/region.h"

#include "base/array.h"
#include "preload/run.h"

size_t totals_size(const struct region *region)
{
    size_t parts = region->site ? PART_COUNT : PART_SUM + 1;
    return sizeof(struct totals) + parts * reading_size(&run.plan);
}

struct reading *totals_part(const struct totals *totals, unsigned part)
{
    return (struct reading *)(void *)(totals->readings + part * reading_size(&run.plan));
}

void totals_span(const struct totals *totals, const struct probe *probe, const struct reading *now,
                 struct reading *span)
{
    probe_span(span, now, totals->since_warm_up ? probe->warm : totals_part(totals, PART_SINCE));
}

struct totals *region_draft(struct region *region)
{
    unsigned version = atomic_load_explicit(&region->version, memory_order_relaxed);
    /* A reader who still copies this buffer must see the version that retired it. */
    atomic_thread_fence(memory_order_release);
    return memcpy(region->totals[~version & 1], region->totals[version & 1], totals_size(region));
}

void region_publish(struct region *region)
{
    unsigned version = atomic_load_explicit(&region->version, memory_order_relaxed);
    atomic_store_explicit(&region->version, version + 1, memory_order_release);
}

void region_snapshot(const struct region *region, struct totals *copy)
{
    unsigned version = 0;
    do {
        version = region->version;
        memcpy(copy, region->totals[version & 1], totals_size(region));
        atomic_thread_fence(memory_order_acquire);
    } while (region->version != version);
}

void region_clear(struct region *region, enum phase phase)
{
    for (size_t i = 0; i < ARRAY_LENGTH(region->totals); i++) {
        memset(region->totals[i], 0, totals_size(region));
        region->totals[i]->phase = phase;
        /* Right in any case: without a `delay` still to end, `warm` stays at zero. */
        region->totals[i]->since_warm_up = true;
    }
    region->skipped_calls = region->calls_to_skip = 0;
}
