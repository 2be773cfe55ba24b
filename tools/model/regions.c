/* The region lines, which wait for their thread's line so that they can be shown with it. */
#include "tools/model/state.h"

#include <stdlib.h>

#include "tools/util/cli.h"
#include "tools/util/ranking.h"

struct thread_key {
    const struct image *image;
    int64_t tid;
};

struct waiting {
    struct thread_key key;
    struct region *regions;
    size_t count;
};

static void free_waiting(void *value)
{
    struct waiting *waiting = value;
    for (size_t i = 0; i < waiting->count; i++) {
        free(waiting->regions[i].counts.items);
        free(waiting->regions[i].wait.items);
    }
    free(waiting->regions);
    free(waiting);
}

static void mark_sampled(struct counts *counts, int64_t measured_calls, int64_t calls)
{
    uint16_t uncovered =
        (uint16_t)(WHOLE_TIME - (int)(WHOLE_TIME * (double)measured_calls / (double)calls));
    for (size_t i = 0; i < counts->size; i++) {
        counts->items[i].marks |= MARK_ESTIMATED;
        if (uncovered > counts->items[i].uncovered)
            counts->items[i].uncovered = uncovered;
    }
}

static void name_region(struct model *model, const struct image *image, const struct json *line,
                        struct region *region)
{
    const char *name = json_text(line, "name", "");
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
    struct thread_key key = {image, json_whole(line, "tid", -1)};
    struct region region = {.is_openmp = strcmp(json_text(line, "kind", ""), "openmp") == 0,
                            .calls = json_whole(line, "calls", -1),
                            .unclosed = json_flag(line, "unclosed")};
    if (key.tid < 0 || region.calls < 0)
        return "it has no tid or no number of calls";
    if (model->window.set)
        return NULL;
    const char *fault = keep_counts(model, line, "counts", &region.counts);
    if (!fault && json_member(line, "wait"))
        fault = keep_counts(model, line, "wait", &region.wait);
    if (fault) {
        free(region.counts.items);
        return fault;
    }
    int64_t measured_calls = json_whole(line, "measured_calls", region.calls);
    if (measured_calls >= 0 && measured_calls < region.calls) {
        mark_sampled(&region.counts, measured_calls, region.calls);
        mark_sampled(&region.wait, measured_calls, region.calls);
    }
    if (json_flag(line, "barriers_sampled")) {
        mark_sampled(&region.counts, 1, 1);
        mark_sampled(&region.wait, 1, 1);
    }
    name_region(model, image, line, &region);

    void **slot = map_slot(&model->state->waiting_regions, &key, sizeof(key));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct waiting));
    struct waiting *waiting = *slot;
    waiting->key = key;
    *APPEND(waiting->regions, waiting->count) = region;
    return NULL;
}

/* Equal labels share an address. */
static int compare_regions(const void *left, const void *right)
{
    const struct region *a = left;
    const struct region *b = right;
    return a->is_openmp != b->is_openmp ? a->is_openmp - b->is_openmp
                                        : COMPARE((uintptr_t)a->label, (uintptr_t)b->label);
}

static void add_counts(struct counts *sum, const struct counts *other)
{
    for (size_t i = 0; i < sum->size; i++) {
        struct count *count = &sum->items[i];
        struct count more = counts_get(other, i);
        count->present = count->present && more.present &&
                         !__builtin_add_overflow(count->value, more.value, &count->value);
        count->marks |= more.marks;
        if (more.uncovered > count->uncovered)
            count->uncovered = more.uncovered;
    }
}

/* A compiler that unrolls a loop gives one source region several addresses. */
static void pass_merged(struct model *model, const struct thread *thread, struct waiting *waiting)
{
    qsort(waiting->regions, waiting->count, sizeof(*waiting->regions), compare_regions);
    for (size_t next = 0; next < waiting->count;) {
        struct region *region = &waiting->regions[next++];
        for (; next < waiting->count && !compare_regions(region, &waiting->regions[next]); next++) {
            const struct region *same = &waiting->regions[next];
            add_counts(&region->counts, &same->counts);
            add_counts(&region->wait, &same->wait);
            region->calls = add_saturating(region->calls, same->calls);
            region->unclosed = region->unclosed || same->unclosed;
        }
        NOTIFY(model, on_region, thread, region)
    }
}

void regions_pass_on(struct model *model, const struct thread *thread)
{
    struct thread_key key = {thread->image, thread->tid};
    struct waiting *waiting = map_take(&model->state->waiting_regions, &key, sizeof(key));
    if (waiting) {
        pass_merged(model, thread, waiting);
        free_waiting(waiting);
    }
}

void regions_finish(struct model *model)
{
    MAP_FOR_EACH (entry, &model->state->waiting_regions) {
        struct waiting *waiting = map_entry_value(entry);
        struct thread lost = {.image = waiting->key.image,
                              .tid = waiting->key.tid,
                              .name = "?",
                              .role = "?",
                              .incomplete = true};
        pass_merged(model, &lost, waiting);
    }
    regions_release(model);
}

void regions_release(struct model *model)
{
    map_clear(&model->state->waiting_regions, free_waiting);
}
