#include "preload/regions/region.h"

#include "base/array.h"
#include "preload/state/run.h"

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
    region->use = region->use == USE_OPEN ? USE_OPEN : USE_UNMEASURED;
    region->skipped_calls = region->calls_to_skip = 0;
}
