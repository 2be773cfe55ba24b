#include "preload/regions/named.h"

#include "base/hash.h"
#include "preload/include/threadstat.h"
#include "preload/regions/ledger.h"
#include "preload/regions/probe_read.h"
#include "preload/state/run.h"
#include "preload/state/warnings.h"

/* Programs seldom look at what these calls return, so a mistake also goes into the record. */
#define COMPLAIN(ledger, error, ...) complain(ledger, LEDGER_FAIL(ledger, error, __VA_ARGS__))

__attribute__((cold)) static int complain(struct ledger *ledger, int error)
{
    struct aside aside;
    ledger_aside_begin(ledger, &aside);
    warnings_note(ledger->error);
    ledger_aside_end(ledger, &aside);
    return error;
}

static int check_name(struct ledger *ledger, const char *name)
{
    if (!name || !name[0])
        return COMPLAIN(ledger, THREADSTAT_ERROR_ARGUMENT, "a region without a name is ignored");
    if (strnlen(name, THREADSTAT_MAX_NAME_LENGTH + 1) > THREADSTAT_MAX_NAME_LENGTH)
        return COMPLAIN(ledger, THREADSTAT_ERROR_LIMIT,
                        "a region whose name is longer than 255 bytes is ignored");
    return THREADSTAT_OK;
}

/* For names of the usual length, this is done before a call of strcmp would have begun. */
static inline bool is_named(const struct region *region, const char *name)
{
    const char *own = region->name;
    while (*own && *own == *name)
        own++, name++;
    return *own == *name;
}

static struct region *find(const struct ledger *ledger, uintptr_t key, const char *name)
{
    struct region *region = ledger_bucket(ledger, key);
    while (region && (region->key != key || region->site || region->outer != ledger->innermost ||
                      !is_named(region, name)))
        region = region->next_in_bucket;
    return region;
}

static int add(struct ledger *ledger, uintptr_t key, const char *name, struct region **region)
{
    struct region *outer = ledger->innermost;
    unsigned depth = outer ? outer->depth + 1 : 1;
    if (depth > THREADSTAT_MAX_DEPTH)
        return COMPLAIN(ledger, THREADSTAT_ERROR_LIMIT,
                        "regions more than 64 deep count only as part of those around them");
    if (ledger->named_count == THREADSTAT_MAX_REGIONS)
        return COMPLAIN(ledger, THREADSTAT_ERROR_LIMIT,
                        "a thread has 10000 different regions; further ones count only as part of "
                        "those around them");
    struct aside aside;
    ledger_aside_begin(ledger, &aside);
    *region = ledger_add(
        ledger, &(struct region){.key = key, .outer = outer, .depth = depth, .name = name});
    ledger_aside_end(ledger, &aside);
    if (!*region)
        return COMPLAIN(ledger, THREADSTAT_ERROR_MEMORY, "there was no memory for some regions");
    ledger->named_count++;
    return THREADSTAT_OK;
}

__attribute__((noinline)) static int find_or_add(struct ledger *ledger, const char *name,
                                                 struct region **region)
{
    int error = check_name(ledger, name);
    if (error)
        return error;
    if (ledger->refused_depth) {
        ledger->refused_depth++;
        return LEDGER_FAIL(ledger, THREADSTAT_ERROR_LIMIT, NULL);
    }
    uintptr_t key = hash_string(ledger->innermost ? ledger->innermost->key : 0, name);
    if (!(*region = find(ledger, key, name)) && (error = add(ledger, key, name, region)))
        ledger->refused_depth = 1;
    else if (ledger->latest_begun)
        ledger->latest_begun->begun_next = *region;
    return error;
}

static int begin(struct ledger *ledger, const char *name)
{
    /* In a loop, regions begin in the same order each time. */
    struct region *region = ledger->latest_begun ? ledger->latest_begun->begun_next : NULL;
    if (!region || region->outer != ledger->innermost || ledger->refused_depth || !name ||
        !is_named(region, name)) {
        int error = find_or_add(ledger, name, &region);
        if (error)
            return error;
    }
    ledger->latest_begun = region;
    ledger->innermost = region;
    probe_read_inline(&ledger->probe, totals_part(region_totals(region), PART_SINCE),
                      ledger->probe.region_columns, EDGE_BEGIN);
    region_open(region, ledger->probe.warming_up);
    return THREADSTAT_OK;
}

/* At `ledger->now`. A call that lay wholly in a pause or in the warm-up is no call. */
PROBE_INLINE void close_innermost(struct ledger *ledger, bool unclosed)
{
    struct region *region = ledger->innermost;
    const struct totals *totals = region_totals(region);
    const struct reading *since = totals_since(totals, &ledger->probe);
    const struct reading *now = ledger->now;
    bool counts = !ledger->probe.warming_up &&
                  (int64_t)(now->slots[OS_WALL_NS] - since->slots[OS_WALL_NS]) > 0;
    struct totals *draft = region_spare(region);
    *draft = (struct totals){.measured_calls = totals->measured_calls + counts,
                             .phase = PHASE_CLOSED,
                             .unclosed = totals->unclosed || (unclosed && counts)};
    if (counts)
        probe_add_span(totals_part(draft, PART_SUM), totals_part(totals, PART_SUM), now, since);
    else
        probe_copy(totals_part(draft, PART_SUM), totals_part(totals, PART_SUM));
    region_publish(region);
    ledger->innermost = region->outer;
}

/* The usual cause is an early return that skipped the ends of the inner regions. */
__attribute__((noinline)) static int end_out_of_turn(struct ledger *ledger, const char *name)
{
    int error = check_name(ledger, name);
    if (error)
        return error;
    const struct region *innermost = ledger->innermost;
    const struct region *ending = innermost;
    while (ending && !is_named(ending, name))
        ending = ending->outer;
    if (!ending)
        return COMPLAIN(ledger, THREADSTAT_ERROR_MISMATCH, "the end of region '", name,
                        "' is ignored, as it was not open in that thread");
    while (ledger->innermost != ending->outer)
        close_innermost(ledger, ledger->innermost != ending);
    return COMPLAIN(ledger, THREADSTAT_ERROR_MISMATCH, "region '", name, "' ended while '",
                    innermost->name, "' was open in it, and so both ended");
}

static int end(struct ledger *ledger, const char *name)
{
    if (ledger->refused_depth) {
        int error = check_name(ledger, name);
        ledger->refused_depth -= !error;
        return error ? error : LEDGER_FAIL(ledger, THREADSTAT_ERROR_LIMIT, NULL);
    }
    probe_read_inline(&ledger->probe, ledger->now, ledger->probe.region_columns, EDGE_END);
    if (!name || !ledger->innermost || !is_named(ledger->innermost, name))
        return end_out_of_turn(ledger, name);
    close_innermost(ledger, false);
    return THREADSTAT_OK;
}

int named_region_begin(const char *name)
{
    struct ledger *ledger = NULL;
    int error = ledger_enter(&ledger);
    return error ? error : ledger_leave(ledger, begin(ledger, name));
}

int named_region_end(const char *name)
{
    struct ledger *ledger = NULL;
    int error = ledger_enter(&ledger);
    return error ? error : ledger_leave(ledger, end(ledger, name));
}
