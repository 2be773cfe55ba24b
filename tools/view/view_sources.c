/* What shows only once all lines are in: which rows lack some, and which threads called exec. */
#include "tools/view/view_state.h"

#include <stdlib.h>

#include "tools/util/cli.h"

enum { SPARE_SOURCES = 1024 };

static int compare_sources(const void *left, const void *right)
{
    const struct row_source *a = left;
    const struct row_source *b = right;
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    if (a->row != b->row)
        return COMPARE((uintptr_t)a->row, (uintptr_t)b->row);
    return a->image != b->image ? COMPARE(a->image, b->image)
                                : a->by_main_thread - b->by_main_thread;
}

static void drop_repeated_sources(struct view_state *state)
{
    if (!state->source_count)
        return;
    qsort(state->sources, state->source_count, sizeof(*state->sources), compare_sources);
    size_t kept = 1;
    for (size_t i = 1; i < state->source_count; i++) {
        if (compare_sources(&state->sources[kept - 1], &state->sources[i]) != 0)
            state->sources[kept++] = state->sources[i];
    }
    state->source_count = state->distinct_sources = kept;
}

void view_note_source(struct view *view, struct row *row_or_null, const struct thread *thread)
{
    struct view_state *state = view->state;
    const struct image *image = thread->image;
    bool is_main = view->options.by != BY_REGION && thread->tid == image->process->pid;
    struct row_source source = {row_or_null, image->index, image->process->index, is_main};
    size_t count = state->source_count;
    if ((!row_or_null && !is_main) ||
        (count && compare_sources(&state->sources[count - 1], &source) == 0))
        return;
    /* Threads of several roles or programs take turns, and memory must not grow with them. */
    if (count >
        2 * (state->distinct_sources + view->row_count + view->model->image_count) + SPARE_SOURCES)
        drop_repeated_sources(state);
    *APPEND(state->sources, state->source_count) = source;
}

static bool may_lack_lines(const struct view *view, const struct image *image)
{
    /* Samples vouch for a killed program's threads, but say nothing of their regions. */
    return image_may_lack_threads(image) ||
           (view->options.by == BY_REGION && image->outcome.how == ENDING_UNKNOWN);
}

/* The lost threads of one process may have had any role or region that others of its program do. */
static void mark_rows_of_programs(struct view *view)
{
    const struct model *model = view->model;
    enum grouping by = view->options.by;
    bool spans_processes = by == BY_NAME || by == BY_PROGRAM || by == BY_REGION;
    struct map programs = {0};
    for (size_t i = 0; spans_processes && i < model->image_count; i++) {
        const struct image *image = model->images[i];
        if (may_lack_lines(view, image) && filter_admits(view->options.filter, image))
            *map_slot(&programs, image->program, strlen(image->program)) = view;
    }
    for (size_t i = 0; i < view->state->source_count; i++) {
        const struct row_source *source = &view->state->sources[i];
        const struct image *image = model->images[source->image];
        if (source->row && (may_lack_lines(view, image) ||
                            map_get(&programs, image->program, strlen(image->program))))
            source->row->sums.marks |= MARK_INCOMPLETE;
    }
    map_clear(&programs, NULL);
}

void row_mark_thread(struct row *row)
{
    /* Its counts end where the sandbox began. */
    if (row->image->outcome.how == ENDING_SANDBOX)
        row->sums.marks |= MARK_INCOMPLETE;
}

static void mark_gaps(struct view *view)
{
    const struct model *model = view->model;
    enum grouping by = view->options.by;
    mark_rows_of_programs(view);
    /* A damaged line may have belonged to any sum, and an absent rank to any sum of ranks. */
    bool marks_all = model->damaged_lines || model->lost_unseen ||
                     (model_lacks_ranks(model) && by != BY_RANK && by != BY_PROCESS);
    for (size_t i = 0; i < view->row_count; i++) {
        struct row *row = view->rows[i];
        if (by == BY_THREAD)
            row_mark_thread(row);
        else if (marks_all)
            row->sums.marks |= MARK_INCOMPLETE;
        if (row->region) {
            row->region->wait.marks |= row->sums.marks;
            row->region->saving_ns.marks |= row->sums.marks;
        }
    }
    if (model_has_gaps(model))
        view->total.sums.marks |= MARK_INCOMPLETE;
}

/* The main thread goes on after exec, so its second line is not a second thread. */
static void count_main_threads_once(struct view *view)
{
    struct view_state *state = view->state;
    size_t kept = 0;
    for (size_t i = 0; i < state->source_count; i++) {
        struct row_source source = state->sources[i];
        if (source.by_main_thread && view->model->processes[source.process]->has_called_exec)
            state->sources[kept++] = source;
    }
    state->source_count = kept;
    drop_repeated_sources(state);
    for (size_t i = 1; i < state->source_count; i++) {
        const struct row_source *source = &state->sources[i];
        if (source->process != source[-1].process)
            continue;
        view->total.threads--;
        if (source->row && source->row == source[-1].row)
            source->row->threads--;
    }
}

void view_settle_sources(struct view *view)
{
    mark_gaps(view);
    count_main_threads_once(view);
    free(view->state->sources);
    view->state->sources = NULL;
    view->state->source_count = 0;
}
