/* Feeding a view with threads. */
#include "tools/view/view_state.h"

#include <stdlib.h>

#include "tools/util/cli.h"
#include "tools/view/mpi.h"

enum { SPARE_THREAD_ROWS = 1024 };

struct view *view_new(struct model *model, struct view_options options)
{
    struct view *view = must_allocate(1, sizeof(*view));
    view->model = model;
    view->options = options;
    view->state = must_allocate(1, sizeof(*view->state));
    return view;
}

static void free_group(struct group *group)
{
    if (!group)
        return;
    sums_release(&group->peers);
    sums_release(&group->mpi_callers);
    free(group->leader);
    free(group->cpu_times_ns);
    free(group->names);
    free(group);
}

void row_release(struct row *row)
{
    sums_release(&row->sums);
    part_totals_free(row->part);
    free_group(row->group);
    view_free(row->inner);
    free(row->text);
    *row = (struct row){0};
}

void view_free(struct view *view)
{
    if (!view)
        return;
    /* These two release what a view holds until it is finished. */
    view_finish_parts(view);
    view_choose_peers(view);
    map_clear(&view->state->rows_by_key, NULL);
    map_clear(&view->state->doubtful_programs, NULL);
    for (size_t i = 0; i < view->row_count; i++) {
        row_release(view->rows[i]);
        free(view->rows[i]);
    }
    row_release(&view->rest);
    row_release(&view->total);
    row_release(&view->busiest);
    row_release(&view->state->dropped);
    row_release(&view->state->listed_row);
    map_clear(&view->state->last_images, NULL);
    arena_release(&view->state->list_memory);
    free(view->state->list);
    free(view->state->sources);
    free(view->state->chosen_parts);
    free(view->state);
    free(view->rows);
    free(view);
}

static void row_span(struct row *row, int64_t start_ns, int64_t end_ns)
{
    if (!row->sums.members || start_ns < row->start_ns)
        row->start_ns = start_ns;
    if (!row->sums.members || end_ns > row->end_ns)
        row->end_ns = end_ns;
}

void row_add(struct row *row, const struct thread *thread)
{
    if (!row->sums.members) {
        row->image = thread->image;
        row->tid = thread->tid;
    }
    if (counts_get(&thread->counts, OS_CPU_NS).value >= sums_column(&row->sums, OS_CPU_NS).max)
        row->place = thread->place;
    row_span(row, thread->start_ns, thread->end_ns);
    row->threads += thread->summed_threads ? thread->summed_threads : 1;
    row->has_summed_threads = row->has_summed_threads || thread->summed_threads;
    row->has_main_thread = row->has_main_thread || thread->tid == thread->image->process->pid;
    sums_add(&row->sums, &thread->counts);
}

void row_raise_peak(struct row *row, struct count peak)
{
    uint8_t marks = row->peak_rss.marks | peak.marks;
    if (peak.present && peak.value > row->peak_rss.value)
        row->peak_rss = peak;
    row->peak_rss.marks = marks;
}

void row_merge(struct row *row, const struct row *other)
{
    if (!other->sums.members)
        return;
    row_span(row, other->start_ns, other->end_ns);
    row->threads += other->threads;
    row->has_summed_threads = row->has_summed_threads || other->has_summed_threads;
    row_raise_peak(row, other->peak_rss);
    sums_merge(&row->sums, &other->sums);
}

void leader_offer(struct leader **leader, const struct thread *thread)
{
    struct count cpu = counts_get(&thread->counts, OS_CPU_NS);
    if (!cpu.present || thread->summed_threads || (*leader && cpu.value <= (*leader)->cpu_ns))
        return;
    size_t size = strlen(thread_label(thread)) + 1;
    free(*leader);
    *leader = must_allocate(1, sizeof(**leader) + size);
    **leader = (struct leader){cpu.value, thread->tid, thread->image};
    memcpy((*leader)->name, thread_label(thread), size);
}

struct row *view_new_row(struct view *view, const char *lasting_key)
{
    struct row *row = must_allocate(1, sizeof(*row));
    row->label = row->key = lasting_key;
    if (view->options.by == BY_NAME || view->options.by == BY_RANK)
        row->group = must_allocate(1, sizeof(*row->group));
    *APPEND(view->rows, view->row_count) = row;
    return row;
}

static struct row *row_named(struct view *view, const char *key)
{
    void **slot = map_slot(&view->state->rows_by_key, key, strlen(key));
    if (!*slot)
        *slot = view_new_row(view, map_slot_key(slot));
    return *slot;
}

static struct row *row_of_image(struct view *view, const struct image *image)
{
    const struct process *process = image->process;
    if (view->options.by == BY_PROGRAM || view->options.by == BY_HOST)
        return row_named(view, view->options.by == BY_HOST ? process->host : image->program);
    if (view->options.by == BY_RANK) {
        char buffer[24];
        struct text rank = TEXT_IN(buffer);
        text_add_signed(&rank, image->rank);
        return row_named(view, image->rank == NO_RANK ? "(no rank)" : buffer);
    }
    void **slot = map_slot(&view->state->rows_by_key, &process->index, sizeof(process->index));
    if (!*slot)
        *slot = view_new_row(view, image->program);
    return *slot;
}

static struct row *row_of_thread(struct view *view, const struct thread *thread)
{
    struct view_state *state = view->state;
    if (view->options.by == BY_NAME)
        return row_named(view, thread->role);
    if (state->latest_image != thread->image)
        state->latest_row = row_of_image(view, thread->image);
    state->latest_image = thread->image;
    return state->latest_row;
}

static void name_after_thread(struct row *row, const struct thread *thread)
{
    const char *label = thread_label(thread);
    size_t label_size = strlen(label) + 1;
    size_t role_size = strlen(thread->role) + 1;
    row->text = must_allocate(label_size + role_size, 1);
    row->label = memcpy(row->text, label, label_size);
    row->key = memcpy(row->text + label_size, thread->role, role_size);
    row->sums.marks |= thread->incomplete ? MARK_INCOMPLETE : 0;
}

static void note_busiest(struct view *view, const struct thread *thread)
{
    struct count cpu = counts_get(&thread->counts, OS_CPU_NS);
    struct row *busiest = &view->busiest;
    if (!cpu.present || thread->summed_threads ||
        (busiest->key && cpu.value <= sums_column(&busiest->sums, OS_CPU_NS).sum))
        return;
    row_release(busiest);
    name_after_thread(busiest, thread);
    row_add(busiest, thread);
}

static void drop_lesser_threads(struct view *view)
{
    size_t top = view->options.top;
    if (!top || view->row_count < 2 * top + SPARE_THREAD_ROWS)
        return;
    view_sort(view);
    while (view->row_count > top) {
        struct row *row = view->rows[--view->row_count];
        row_merge(&view->state->dropped, row);
        view->state->dropped_count++;
        row_release(row);
        free(row);
    }
    const struct view_options *options = &view->options;
    if (!options->sort && !options->reverse && !view_breakdown(view))
        view->state->least_top_cpu_ns = sums_column(&view->rows[top - 1]->sums, OS_CPU_NS).sum;
}

static void join_role(struct row *row, const struct thread *thread)
{
    struct group *group = row->group;
    struct count cpu = counts_get(&thread->counts, OS_CPU_NS);
    if (cpu.present) {
        if (thread->start_ns > group->latest_start_ns)
            group->latest_start_ns = thread->start_ns;
        if (!group->cpu_time_count || thread->end_ns < group->earliest_end_ns)
            group->earliest_end_ns = thread->end_ns;
        *APPEND(group->cpu_times_ns, group->cpu_time_count) = cpu.value;
    }
    leader_offer(&group->leader, thread);
    bool is_unknown = !thread->has_own_name && !thread->routine;
    if (is_unknown || thread->image->process != row->image->process)
        group->may_differ_in_job = true;
    if (!thread->has_own_name || !strchr(thread->role, '*'))
        return;
    if (!group->names)
        group->names = must_allocate(1, sizeof(*group->names));
    name_range_widen(group->names, row->key, thread->name);
}

static void add_whole_thread(struct view *view, const struct thread *thread)
{
    enum grouping by = view->options.by;
    row_add(&view->total, thread);
    note_busiest(view, thread);
    if (by == BY_THREAD && view->options.read_by_index && !view->options.top &&
        !view->options.has_second) {
        view_note_source(view, NULL, thread);
        view_list_thread(view, thread);
        return;
    }
    int64_t least_ns = view->state->least_top_cpu_ns;
    if (least_ns > 0 && counts_get(&thread->counts, OS_CPU_NS).value < least_ns) {
        view_note_source(view, NULL, thread);
        row_add(&view->state->dropped, thread);
        view->state->dropped.sums.marks |= thread->incomplete ? MARK_INCOMPLETE : 0;
        view->state->dropped_count++;
        return;
    }
    struct row *row = by == BY_THREAD ? view_new_row(view, NULL) : row_of_thread(view, thread);
    view_fill_row(view, row, thread);
    if (by == BY_NAME)
        join_role(row, thread);
    if (by == BY_RANK && thread->image->rank != NO_RANK)
        view_note_rank_role(view, row, thread);
    if (by == BY_RANK)
        mpi_note_caller(view->model, row, thread);
    if (by == BY_THREAD) {
        name_after_thread(row, thread);
        drop_lesser_threads(view);
    }
}

/* The thread has passed the filter, and has only the parts that the view is about. */
static void add_chosen_thread(struct view *view, const struct thread *thread)
{
    if (grouping_breakdown(view->options.by))
        view_add_parts(view, thread);
    else
        add_whole_thread(view, thread);
}

void view_fill_row(struct view *view, struct row *row, const struct thread *thread)
{
    const struct view_options *options = &view->options;
    row_add(row, thread);
    view_note_source(view, options->by == BY_THREAD ? NULL : row, thread);
    if (!options->has_second || (grouping_breakdown(options->second) && !thread->part_count))
        return;
    if (!row->inner) {
        row->inner = view_new(view->model, (struct view_options){.by = options->second,
                                                                 .filter = options->filter,
                                                                 .sort = options->sort,
                                                                 .reverse = options->reverse,
                                                                 .top = options->second_top});
        row->inner->outer = view;
    }
    add_chosen_thread(row->inner, thread);
}

void view_add_thread(void *context, const struct thread *thread)
{
    struct view *view = context;
    struct thread chosen = *thread;
    view_choose_parts(view, &chosen, view_breakdown(view));
    if (!chosen.part_count &&
        (view_is_of_parts(view) || !filter_accepts(view->options.filter, thread, NULL)))
        return;
    if (grouping_breakdown(view->options.by) || !filter_breakdown(view->options.filter)) {
        add_chosen_thread(view, &chosen);
        return;
    }
    /* With a filter such as `region=X`, a thread stands for its work in that region alone. */
    chosen.counts = parts_sum(&chosen);
    add_chosen_thread(view, &chosen);
    free(chosen.counts.items);
}

void view_attach(struct view *view)
{
    model_observe(
        view->model,
        (struct observer){.context = view,
                          .on_thread = view_add_thread,
                          .on_lost_thread = view_is_of_parts(view) ? view_add_thread : NULL,
                          .on_exit = view_end_teams});
}

static void label_rows(struct view *view)
{
    for (size_t i = 0; i < view->row_count; i++) {
        struct row *row = view->rows[i];
        if (view->options.by == BY_PROCESS) {
            row->image = row->image->process->image;
            row->label = row->key = row->image->title ? row->image->title : row->image->program;
        }
        if (row->group && row->group->names) {
            size_t size = strlen(row->key) + RANGE_LABEL_GROWTH + 1;
            struct text label = text_in(must_allocate(size, 1), size);
            name_range_add_label(&label, row->group->names, row->key);
            row->label = row->text = label.data;
        }
    }
}

void view_finish(struct view *view)
{
    label_rows(view);
    view_settle_sources(view);
    view_finish_parts(view);
    view_choose_peers(view);
    for (size_t i = 0; view->options.by == BY_RANK && i < view->row_count; i++)
        row_merge_peers(&view->total, view->rows[i]);
    view_sort(view);
    size_t top = view->options.top;
    view->shown_count = top && top < view->row_count ? top : view->row_count;
    view_sum_rest(view);
    view->shown_count += view->state->list_count;
    for (size_t i = 0; i < view->row_count; i++) {
        if (view->rows[i]->inner)
            view_finish(view->rows[i]->inner);
    }
}
