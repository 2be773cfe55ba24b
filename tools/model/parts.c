/* The parts of threads, which wait for their thread's line so that they can be shown with it. */
#include "tools/model/state.h"

#include <stdlib.h>

#include "base/spelling.h"
#include "record/fields.h"
#include "tools/util/cli.h"
#include "tools/util/ranking.h"

struct thread_key {
    const struct image *image;
    int64_t tid;
};

struct waiting {
    struct thread_key key;
    struct part *parts;
    size_t count;
};

static void release_part(struct part *part)
{
    free(part->counts.items);
    free(part->wait.items);
}

static void free_waiting(void *value)
{
    struct waiting *waiting = value;
    for (size_t i = 0; i < waiting->count; i++)
        release_part(&waiting->parts[i]);
    free(waiting->parts);
    free(waiting);
}

void parts_keep(struct model *model, const struct image *image, int64_t tid, struct part part)
{
    struct thread_key key = {image, tid};
    void **slot = map_slot(&model->state->waiting_parts, &key, sizeof(key));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct waiting));
    struct waiting *waiting = *slot;
    waiting->key = key;
    *APPEND(waiting->parts, waiting->count) = part;
}

/* Marks the counts from `first_column` on. */
static void mark_sampled(struct counts *counts, size_t first_column, int64_t measured_calls,
                         int64_t calls)
{
    for (size_t i = first_column; i < counts->size; i++) {
        struct count *count = &counts->items[i];
        uint16_t uncovered = count->uncovered;
        count_mark_scaled(count, (double)measured_calls, (double)calls);
        count->uncovered = uncovered > count->uncovered ? uncovered : count->uncovered;
    }
}

static void name_region(struct model *model, const struct image *image, const struct json *line,
                        struct part *region)
{
    const char *name = json_text(line, FIELD_NAME, "");
    struct symbol symbol =
        region->is_openmp ? symbol_of_line(model, image, line, true) : (struct symbol){0};
    region->function = symbol.function;
    region->line = symbol.line;
    /* The shim's name may be that of a function which holds several regions. */
    bool adds_name = symbol.label && !symbol.function && *name && !strstr(name, "+0x");
    char *both = adds_name ? must_format("%s (%s)", name, symbol.label) : NULL;
    region->label = map_intern(&model->state->strings, both           ? both
                                                       : symbol.label ? symbol.label
                                                                      : name);
    free(both);
}

static const char *keep_counts(struct model *model, const struct json *line, const char *key,
                               struct counts *kept)
{
    const char *fault = read_counts(model, line, key, &model->state->scratch);
    if (!fault)
        *kept = counts_copy(&model->state->scratch);
    return fault;
}

const char *read_region(struct model *model, struct image *image, const struct json *line)
{
    int64_t tid = json_whole(line, FIELD_TID, -1);
    const char *kind = json_text(line, FIELD_KIND, "user");
    struct part region = {.breakdown = strcmp(kind, "mpi") == 0 ? BREAKDOWN_MPI : BREAKDOWN_REGION,
                          .kind = map_intern(&model->state->strings, kind),
                          .is_openmp = strcmp(kind, "openmp") == 0,
                          .calls = json_whole(line, FIELD_CALLS, -1),
                          .unclosed = json_flag(line, FIELD_UNCLOSED)};
    if (tid < 0 || region.calls < 0)
        return "it has no tid or no number of calls";
    if (model->window.set)
        return NULL;
    const char *fault = keep_counts(model, line, FIELD_COUNTS, &region.counts);
    if (!fault && json_member(line, FIELD_WAIT))
        fault = keep_counts(model, line, FIELD_WAIT, &region.wait);
    if (fault) {
        free(region.counts.items);
        return fault;
    }
    int64_t measured_calls = json_whole(line, FIELD_MEASURED_CALLS, region.calls);
    if (measured_calls >= 0 && measured_calls < region.calls) {
        size_t first = json_flag(line, FIELD_EXACT_TIME) ? OS_WALL_NS + 1 : OS_WALL_NS;
        mark_sampled(&region.counts, first, measured_calls, region.calls);
        mark_sampled(&region.wait, first, measured_calls, region.calls);
    }
    if (json_flag(line, FIELD_BARRIERS_SAMPLED)) {
        mark_sampled(&region.counts, 0, 1, 1);
        mark_sampled(&region.wait, 0, 1, 1);
    }
    /* Under the name that threads have for it, so that both levels of `--by rank,mpi` agree. */
    const struct column *in_mpi = region.breakdown == BREAKDOWN_MPI
                                      ? columns_add(&model->columns, os_columns[OS_MPI_NS].name)
                                      : NULL;
    if (in_mpi) {
        struct count wall = counts_get(&region.counts, OS_WALL_NS);
        *counts_at(&region.counts, in_mpi->index) = wall;
    }
    name_region(model, image, line, &region);
    parts_keep(model, image, tid, region);
    return NULL;
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left;
    const struct part *b = right;
    if (a->breakdown != b->breakdown)
        return COMPARE(a->breakdown, b->breakdown);
    if (a->library != b->library)
        return COMPARE((uintptr_t)a->library, (uintptr_t)b->library);
    if (a->kind != b->kind)
        return COMPARE((uintptr_t)a->kind, (uintptr_t)b->kind);
    return COMPARE((uintptr_t)a->label, (uintptr_t)b->label);
}

/* A compiler that unrolls a loop gives one source region several addresses, and so several lines.
 */
static void merge_equal_parts(struct waiting *waiting)
{
    qsort(waiting->parts, waiting->count, sizeof(*waiting->parts), compare_parts);
    size_t kept = 1;
    for (size_t i = 1; i < waiting->count; i++) {
        struct part *previous = &waiting->parts[kept - 1];
        struct part *part = &waiting->parts[i];
        if (compare_parts(previous, part) != 0) {
            waiting->parts[kept++] = *part;
            continue;
        }
        counts_add(&previous->counts, &part->counts);
        counts_add(&previous->wait, &part->wait);
        previous->calls = add_saturating(previous->calls, part->calls);
        previous->unclosed = previous->unclosed || part->unclosed;
        release_part(part);
    }
    waiting->count = kept;
}

/* An estimate can come out above the count of the whole thread, which the part cannot exceed. */
static void limit_to_thread(struct part *part, const struct thread *thread)
{
    for (size_t i = 0; i < part->counts.size; i++) {
        struct count whole = counts_get(&thread->counts, i);
        struct count *work = &part->counts.items[i];
        struct count wait = counts_get(&part->wait, i);
        if (!whole.present || whole.marks & MARK_INCOMPLETE || whole.value < 0 || !work->present ||
            !(work->marks & MARK_ESTIMATED))
            continue;
        double both = (double)work->value + (double)wait.value;
        if (both <= (double)whole.value)
            continue;
        work->value = (int64_t)((long double)work->value / both * whole.value);
        if (wait.present)
            part->wait.items[i].value = whole.value - work->value;
    }
}

static bool is_mpi_setup(const struct part *part)
{
    return part->breakdown == BREAKDOWN_MPI && (spelling_same(part->label, "MPI_Init") ||
                                                spelling_same(part->label, "MPI_Init_thread") ||
                                                spelling_same(part->label, "MPI_Finalize"));
}

static void give_parts(struct thread *thread, struct waiting *waiting)
{
    merge_equal_parts(waiting);
    for (struct part *part = waiting->parts; part < waiting->parts + waiting->count; part++) {
        limit_to_thread(part, thread);
        int64_t wall_ns = counts_get(&part->counts, OS_WALL_NS).value;
        if (is_mpi_setup(part) && wall_ns > 0)
            thread->mpi_setup_ns = add_saturating(thread->mpi_setup_ns, wall_ns);
    }
    thread->parts = waiting->parts;
    thread->part_count = waiting->count;
}

void parts_pass_with(struct model *model, struct thread *thread)
{
    struct thread_key key = {thread->image, thread->tid};
    struct waiting *waiting = map_take(&model->state->waiting_parts, &key, sizeof(key));
    if (waiting)
        give_parts(thread, waiting);
    NOTIFY(model, on_thread, thread)
    if (waiting)
        free_waiting(waiting);
}

void parts_finish(struct model *model)
{
    MAP_FOR_EACH (entry, &model->state->waiting_parts) {
        struct waiting *waiting = map_entry_value(entry);
        const struct image *image = waiting->key.image;
        struct thread lost = {.image = image,
                              .tid = waiting->key.tid,
                              .name = "?",
                              .role = "?",
                              .incomplete = true,
                              .start_ns = image->start_ns,
                              .end_ns = image->end_ns};
        give_parts(&lost, waiting);
        NOTIFY(model, on_lost_thread, &lost)
    }
    parts_release(model);
}

void parts_release(struct model *model)
{
    map_clear(&model->state->waiting_parts, free_waiting);
}
