/* What shows only once all lines are in: which rows lack some, and which threads called exec. */
#include "tools/view/view_state.h"

#include <stdlib.h>

#include "tools/util/cli.h"
#include "tools/util/ranking.h"

enum { SPARE_SOURCES = 1024 };

static int compare_sources(const void *left, const void *right)
{
    const struct row_source *a = left;
    const struct row_source *b = right;
    if (a->image != b->image)
        return COMPARE(a->image->index, b->image->index);
    if (a->row != b->row)
        return COMPARE((uintptr_t)a->row, (uintptr_t)b->row);
    return a->by_main_thread - b->by_main_thread;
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
    bool is_main = !grouping_breakdown(view->options.by) && thread->tid == image->process->pid;
    struct row_source source = {row_or_null, image, is_main};
    size_t count = state->source_count;
    if ((!row_or_null && !is_main) ||
        (count && compare_sources(&state->sources[count - 1], &source) == 0))
        return;
    /* Threads of several roles or programs take turns, and the list must not grow with them. */
    if (count > 2 * state->distinct_sources + SPARE_SOURCES)
        drop_repeated_sources(state);
    *APPEND(state->sources, state->source_count) = source;
}

static bool may_lack_lines(const struct view *view, const struct image *image)
{
    /* Samples vouch for a killed program's threads, but say nothing of their parts. */
    return image_may_lack_threads(image) ||
           (view_is_of_parts(view) && image->outcome.how == ENDING_UNKNOWN);
}

static void find_doubtful_programs(struct view *view)
{
    const struct model *model = view->model;
    for (size_t i = 0; i < model->image_count; i++) {
        const struct image *image = model->images[i];
        if (may_lack_lines(view, image) && filter_admits(view->options.filter, image))
            *map_slot(&view->state->doubtful_programs, image->program, strlen(image->program)) =
                view;
    }
}

static bool spans_processes(enum grouping by)
{
    return by == BY_NAME || by == BY_PROGRAM || grouping_breakdown(by);
}

/* The lost threads of one process may have had any role or region that others of its program do. */
static void mark_rows_of_programs(struct view *view)
{
    const struct view *outer = view->outer ? view->outer : view;
    bool by_program = spans_processes(view->options.by) && spans_processes(outer->options.by);
    if (by_program && view == outer)
        find_doubtful_programs(view);
    for (size_t i = 0; i < view->state->source_count; i++) {
        const struct row_source *source = &view->state->sources[i];
        const char *program = source->image->program;
        bool is_doubtful =
            by_program && map_get(&outer->state->doubtful_programs, program, strlen(program));
        if (source->row && (is_doubtful || may_lack_lines(view, source->image)))
            source->row->sums.marks |= MARK_INCOMPLETE;
    }
}

void view_settle_thread_row(const struct view *view, struct row *row)
{
    const struct process *process = row->image->process;
    const struct image *last =
        map_get(&view->state->last_images, &process->index, sizeof(process->index));
    if (row->has_main_thread && last && last != row->image)
        row->threads = 0;
    /* A single thread lacks something only if its counts end where a sandbox began. */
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
            view_settle_thread_row(view, row);
        else if (marks_all)
            row->sums.marks |= MARK_INCOMPLETE;
        if (row->inner)
            row->inner->total.sums.marks |= row->sums.marks;
    }
    if (!view->outer &&
        (model_has_gaps(model) || (model_lost_processes(model) && view_is_of_whole_run(view))))
        view->total.sums.marks |= MARK_INCOMPLETE;
    /* The accounts make up for a process's own lost work, but in the OS columns alone. */
    bool lacks_events = model->losses.is_notable;
    for (size_t i = 0; lacks_events && !view->outer && i < model->columns.count; i++) {
        if (model->columns.items[i]->kind == COLUMN_EVENT && view_is_of_whole_run(view))
            sums_mark(&view->total.sums, i, MARK_INCOMPLETE);
    }
}

/* Threads share their process's memory, so rows of threads and of roles have no peak. */
static void add_peaks(struct view *view)
{
    enum grouping by = view->options.by;
    if (view_is_of_parts(view) || view->model->window.set)
        return;
    for (size_t i = 0; i < view->state->source_count; i++) {
        const struct row_source *source = &view->state->sources[i];
        struct count peak = source->image->peak_rss;
        peak.marks |= source->image->outcome.how == ENDING_UNKNOWN ? MARK_INCOMPLETE : 0;
        row_raise_peak(&view->total, peak);
        if (source->row && by != BY_NAME)
            row_raise_peak(source->row, peak);
    }
    if (model_lost_processes(view->model) && view_is_of_whole_run(view))
        view->total.peak_rss.marks |= MARK_INCOMPLETE;
}

/*
 * The main thread goes on after exec, and has a line in each program. It counts as a thread only in
 * the last of them, so that the rows add up to the total.
 */
static void count_main_threads_once(struct view *view)
{
    struct view_state *state = view->state;
    drop_repeated_sources(state);
    for (size_t i = state->source_count; i-- > 0;) {
        const struct row_source *source = &state->sources[i];
        const struct process *process = source->image->process;
        if (!source->by_main_thread || !process->has_called_exec)
            continue;
        void **last = map_slot(&state->last_images, &process->index, sizeof(process->index));
        if (!*last) {
            *last = view->model->images[source->image->index];
            continue;
        }
        view->total.threads--;
        if (source->row)
            source->row->threads--;
    }
}

void view_settle_sources(struct view *view)
{
    count_main_threads_once(view);
    mark_gaps(view);
    add_peaks(view);
    free(view->state->sources);
    view->state->sources = NULL;
    view->state->source_count = 0;
}
