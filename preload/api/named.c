#include "preload/api/named.h"

#include "base/hash.h"
#include "preload/regions/totals.h"
#include "preload/state/warnings.h"

/* One path of nested names. */
struct named_region {
    const char *name;
    struct named_region *outer;
    struct named_region *begun_next; /* after this one, the last time */
    struct totals totals;            /* `start` is the number of the open call */
    bool unclosed;
    unsigned depth;
    uintptr_t key;
    struct named_region *next_in_bucket;
    _Atomic(struct named_region *) next;
};

/* Programs seldom look at what these calls return, so a mistake also goes into the record. */
#define COMPLAIN(regions, code, ...) complain(regions, FAIL((regions)->error, code, __VA_ARGS__))

__attribute__((cold)) static int complain(struct named_regions *regions, int error)
{
    struct own_work work;
    own_work_begin(regions->view, &work);
    warnings_note(regions->error->text);
    own_work_end(regions->view, &work);
    return error;
}

static int check_name(struct named_regions *regions, const char *name)
{
    if (!name || !name[0])
        return COMPLAIN(regions, THREADSTAT_ERROR_ARGUMENT, "a region without a name is ignored");
    if (strnlen(name, THREADSTAT_MAX_NAME_LENGTH + 1) > THREADSTAT_MAX_NAME_LENGTH)
        return COMPLAIN(regions, THREADSTAT_ERROR_LIMIT,
                        "a region whose name is longer than 255 bytes is ignored");
    return THREADSTAT_OK;
}

/* For names of the usual length, this is done before a call of strcmp would have begun. */
static inline bool is_named(const struct named_region *region, const char *name)
{
    const char *own = region->name;
    while (*own && *own == *name)
        own++, name++;
    return *own == *name;
}

static struct named_region *find(const struct named_regions *regions, uintptr_t key,
                                 const char *name)
{
    struct named_region *region = regions->buckets[key % NAMED_BUCKETS];
    while (region &&
           (region->key != key || region->outer != regions->innermost || !is_named(region, name)))
        region = region->next_in_bucket;
    return region;
}

static struct named_region *create(struct named_regions *regions, uintptr_t key, const char *name)
{
    struct arena *arena = &regions->view->arena;
    struct named_region *region = arena_alloc(arena, sizeof(*region));
    if (!region || !totals_create(&region->totals, arena) ||
        !(region->name = arena_strdup(arena, name)))
        return NULL;
    region->key = key;
    region->outer = regions->innermost;
    region->depth = region->outer ? region->outer->depth + 1 : 1;
    region->next_in_bucket = regions->buckets[key % NAMED_BUCKETS];
    regions->buckets[key % NAMED_BUCKETS] = region;
    *(regions->last ? &regions->last->next : &regions->first) = region;
    return regions->last = region;
}

static int add(struct named_regions *regions, uintptr_t key, const char *name,
               struct named_region **region)
{
    if (regions->innermost && regions->innermost->depth == THREADSTAT_MAX_DEPTH)
        return COMPLAIN(regions, THREADSTAT_ERROR_LIMIT,
                        "regions more than 64 deep count only as part of those around them");
    if (regions->count == THREADSTAT_MAX_REGIONS)
        return COMPLAIN(regions, THREADSTAT_ERROR_LIMIT,
                        "a thread has 10000 different regions; further ones count only as part of "
                        "those around them");
    struct own_work work;
    own_work_begin(regions->view, &work);
    *region = create(regions, key, name);
    own_work_end(regions->view, &work);
    if (!*region)
        return COMPLAIN(regions, THREADSTAT_ERROR_MEMORY, "there was no memory for some regions");
    regions->count++;
    return THREADSTAT_OK;
}

__attribute__((noinline)) static int find_or_add(struct named_regions *regions, const char *name,
                                                 struct named_region **region)
{
    int error = check_name(regions, name);
    if (error)
        return error;
    if (regions->refused_depth) {
        regions->refused_depth++;
        return FAIL(regions->error, THREADSTAT_ERROR_LIMIT, NULL);
    }
    uintptr_t key = hash_string(regions->innermost ? regions->innermost->key : 0, name);
    if (!(*region = find(regions, key, name)) && (error = add(regions, key, name, region)))
        regions->refused_depth = 1;
    else if (regions->latest_begun)
        regions->latest_begun->begun_next = *region;
    return error;
}

static int begin(struct named_regions *regions, const char *name)
{
    /* In a loop, regions begin in the same order each time. */
    struct named_region *region = regions->latest_begun ? regions->latest_begun->begun_next : NULL;
    if (!region || region->outer != regions->innermost || regions->refused_depth || !name ||
        !is_named(region, name)) {
        int error = find_or_add(regions, name, &region);
        if (error)
            return error;
    }
    regions->latest_begun = region;
    regions->innermost = region;
    struct totals *totals = &region->totals;
    view_read_inline(regions->view, totals->since, regions->view->region_columns, EDGE_BEGIN);
    owned_set(&totals->start, totals_standing(totals)->intervals + 1);
    return THREADSTAT_OK;
}

/*
 * The view from which a call counts, or NULL if it has counted nothing by `now`: a call that lay
 * wholly in a pause is no call. One that began in the warm-up counts from the end of that.
 */
ALWAYS_INLINE const struct reading *
counts_from(const struct counter_view *view, const struct reading *since, const struct reading *now)
{
    if (since->slots[OS_WALL_NS] < view->warm->slots[OS_WALL_NS])
        since = view->warm;
    return (int64_t)(now->slots[OS_WALL_NS] - since->slots[OS_WALL_NS]) > 0 ? since : NULL;
}

/* At `regions->now`. */
ALWAYS_INLINE void close_innermost(struct named_regions *regions, bool unclosed)
{
    struct named_region *region = regions->innermost;
    const struct reading *since =
        process.warming_up ? NULL : counts_from(regions->view, region->totals.since, regions->now);
    if (since) {
        region->unclosed |= unclosed;
        totals_add(&region->totals, 0, regions->now, since);
    } else {
        owned_set(&region->totals.start, 0);
    }
    regions->innermost = region->outer;
}

/* The usual cause is an early return that skipped the ends of the inner regions. */
__attribute__((noinline)) static int end_out_of_turn(struct named_regions *regions,
                                                     const char *name)
{
    int error = check_name(regions, name);
    if (error)
        return error;
    const struct named_region *innermost = regions->innermost;
    const struct named_region *ending = innermost;
    while (ending && !is_named(ending, name))
        ending = ending->outer;
    if (!ending)
        return COMPLAIN(regions, THREADSTAT_ERROR_MISMATCH, "the end of region '", name,
                        "' is ignored, as it was not open in that thread");
    while (regions->innermost != ending->outer)
        close_innermost(regions, regions->innermost != ending);
    return COMPLAIN(regions, THREADSTAT_ERROR_MISMATCH, "region '", name, "' ended while '",
                    innermost->name, "' was open in it, and so both ended");
}

static int end(struct named_regions *regions, const char *name)
{
    if (regions->refused_depth) {
        int error = check_name(regions, name);
        regions->refused_depth -= !error;
        return error ? error : FAIL(regions->error, THREADSTAT_ERROR_LIMIT, NULL);
    }
    view_read_inline(regions->view, regions->now, regions->view->region_columns, EDGE_END);
    if (!name || !regions->innermost || !is_named(regions->innermost, name))
        return end_out_of_turn(regions, name);
    close_innermost(regions, false);
    return THREADSTAT_OK;
}

int named_regions_begin(struct named_regions *regions, const char *name)
{
    int error = begin(regions, name);
    view_leave(regions->view);
    return error;
}

int named_regions_end(struct named_regions *regions, const char *name)
{
    int error = end(regions, name);
    view_leave(regions->view);
    return error;
}

void named_regions_restart(struct named_regions *regions)
{
    for (struct named_region *region = regions->first; region; region = region->next) {
        totals_restart(&region->totals, 1);
        region->unclosed = false;
    }
}

static void add_path(struct text *path, const struct named_region *region)
{
    const char *names[THREADSTAT_MAX_DEPTH];
    size_t depth = 0;
    for (; region; region = region->outer)
        names[depth++] = region->name;
    while (depth--)
        TEXT_ADD(path, names[depth], depth ? "/" : "");
}

void named_regions_write(const struct named_regions *regions, struct region_writer *writer)
{
    char path[THREADSTAT_MAX_DEPTH * (THREADSTAT_MAX_NAME_LENGTH + 1)];
    struct reading *sum = READING_ON_STACK();
    struct totals_snapshot snapshot = TOTALS_SNAPSHOT_ON_STACK(sum);
    for (const struct named_region *region = regions->first; region; region = region->next) {
        totals_take_snapshot(&region->totals, &snapshot);
        const struct reading *open_since =
            snapshot.start ? counts_from(regions->view, snapshot.since, writer->now.counts) : NULL;
        if (open_since)
            readings_add_span(sum, sum, writer->now.counts, open_since);
        struct region_line line = {.kind = "user",
                                   .name = path,
                                   .calls = snapshot.total.intervals + (open_since != NULL),
                                   .unclosed = region->unclosed || open_since};
        line.measured_calls = line.calls;
        struct text text = TEXT_IN(path);
        add_path(&text, region);
        if (line.calls)
            region_lines_add(writer, line, NULL, sum, NULL);
    }
}
