/* Feeding a view. */
#include "tools/model/view_state.h"

#include <stdlib.h>

#include "tools/cli.h"

enum { SPARE_THREAD_ROWS = 1024 };

const char *const grouping_names[GROUPING_COUNT] = {"thread", "name", "process", "program",
                                                    "rank",   "host", "region"};

/* The threads of one process in one OpenMP region. */
struct team {
    struct row *row;
    struct sums work;
};

struct view *view_new(struct model *model, struct view_options options)
{
    struct view *view = must_allocate(1, sizeof(*view));
    view->model = model;
    view->options = options;
    view->state = must_allocate(1, sizeof(*view->state));
    return view;
}

void row_release(struct row *row)
{
    if (row->region)
        sums_release(&row->region->wait);
    sums_release(&row->sums);
    free(row->region);
    free(row->leader);
    free(row->names);
    free(row->key);
    free(row->label);
    *row = (struct row){0};
}

static void settle_team(void *value)
{
    struct team *team = value;
    struct spread spread = sums_spread(&team->work, OS_CPU_NS);
    struct figure saving = figure_real(spread.max.number - spread.mean.number, spread.max.marks);
    struct figure *largest = &team->row->region->saving_ns;
    if (spread.max.present && (!largest->present || saving.number > largest->number))
        *largest = saving;
    sums_release(&team->work);
    free(team);
}

static void settle_teams(void *teams)
{
    map_clear(teams, settle_team);
    free(teams);
}

void view_free(struct view *view)
{
    if (!view)
        return;
    map_clear(&view->state->teams_by_image, settle_teams);
    map_clear(&view->state->rows_by_key, NULL);
    for (size_t i = 0; i < view->row_count; i++) {
        row_release(view->rows[i]);
        free(view->rows[i]);
    }
    row_release(&view->rest);
    row_release(&view->total);
    row_release(&view->busiest);
    row_release(&view->state->dropped);
    row_release(&view->state->unpacked);
    packed_threads_release(&view->state->packed);
    free(view->state->sources);
    free(view->state->main_rows);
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

static void row_add(struct row *row, const struct thread *thread, const struct counts *counts)
{
    if (!row->sums.members) {
        row->image = thread->image;
        row->tid = thread->tid;
    }
    row_span(row, thread->start_ns, thread->end_ns);
    row->threads++;
    row->has_main_thread = row->has_main_thread || thread->tid == thread->image->process->pid;
    sums_add(&row->sums, counts);
}

void row_merge(struct row *row, const struct row *other)
{
    if (!other->sums.members)
        return;
    row_span(row, other->start_ns, other->end_ns);
    row->threads += other->threads;
    sums_merge(&row->sums, &other->sums);
}

static struct row *new_row(struct view *view, const char *key)
{
    struct row *row = must_allocate(1, sizeof(*row));
    row->key = must_copy(key);
    *APPEND(view->rows, view->row_count) = row;
    return row;
}

static struct row *row_for(struct view *view, const void *identity, size_t size, const char *key)
{
    void **slot = map_slot(&view->state->rows_by_key, identity, size);
    if (!*slot)
        *slot = new_row(view, key);
    return *slot;
}

static struct row *row_of_thread(struct view *view, const struct thread *thread)
{
    const struct process *process = thread->image->process;
    char buffer[24];
    struct text rank = TEXT_IN(buffer);
    const char *key = thread->role;
    switch (view->options.by) {
    case BY_THREAD:
        return new_row(view, key);
    case BY_PROCESS:
        return row_for(view, &process->index, sizeof(process->index), "");
    case BY_PROGRAM:
        key = thread->image->program;
        break;
    case BY_HOST:
        key = process->host;
        break;
    case BY_RANK:
        text_add_signed(&rank, process->rank);
        key = process->rank == NO_RANK ? "(no rank)" : buffer;
        break;
    case BY_NAME:
    case BY_REGION:
        break;
    }
    return row_for(view, key, strlen(key), key);
}

static void note_source(struct view *view, struct row *row, const struct image *image)
{
    struct view_state *state = view->state;
    if (row->latest_image != image)
        *APPEND(state->sources, state->source_count) = (struct row_source){row, image};
    row->latest_image = image;
}

/* The main thread goes on after exec, so its second line is not a second thread. */
static void count_main_thread_once(struct view *view, struct row *sum_or_null,
                                   const struct thread *thread)
{
    struct view_state *state = view->state;
    const struct process *process = thread->image->process;
    if (thread->tid != process->pid)
        return;
    while (state->main_row_count <= process->index)
        (void)APPEND(state->main_rows, state->main_row_count);
    const struct row **previous = &state->main_rows[process->index];
    view->total.threads -= *previous != NULL;
    if (sum_or_null)
        sum_or_null->threads -= *previous == sum_or_null;
    *previous = sum_or_null ? sum_or_null : &view->total;
}

static void note_busiest(struct view *view, const struct thread *thread)
{
    struct count cpu = counts_get(&thread->counts, OS_CPU_NS);
    struct row *busiest = &view->busiest;
    if (!cpu.present || (busiest->key && cpu.value <= sums_column(&busiest->sums, OS_CPU_NS).sum))
        return;
    row_release(busiest);
    busiest->key = must_copy(thread->role);
    busiest->label = must_copy(thread_label(thread));
    row_add(busiest, thread, &thread->counts);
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
}

static void note_leader(struct row *row, const struct thread *thread)
{
    struct count cpu = counts_get(&thread->counts, OS_CPU_NS);
    if (!cpu.present || (row->leader && cpu.value <= row->leader->cpu_ns))
        return;
    size_t size = strlen(thread_label(thread)) + 1;
    free(row->leader);
    row->leader = must_allocate(1, sizeof(*row->leader) + size);
    row->leader->cpu_ns = cpu.value;
    row->leader->tid = thread->tid;
    memcpy(row->leader->name, thread_label(thread), size);
}

static void fill_thread_row(struct row *row, const struct thread *thread)
{
    row_add(row, thread, &thread->counts);
    row->label = must_copy(thread_label(thread));
    row->sums.marks |= thread->incomplete ? MARK_INCOMPLETE : 0;
}

static void list_thread(struct view *view, const struct thread *thread)
{
    count_main_thread_once(view, NULL, thread);
    if (view->options.read_by_index && !view->options.top) {
        packed_threads_add(&view->state->packed, thread);
        return;
    }
    fill_thread_row(row_of_thread(view, thread), thread);
    drop_lesser_threads(view);
}

const struct row *view_row(const struct view *view, size_t index)
{
    struct view_state *state = view->state;
    if (!state->packed.count)
        return view->rows[index];
    struct thread thread = packed_threads_get(&state->packed, index, view->model);
    row_release(&state->unpacked);
    state->unpacked.key = must_copy(thread.role);
    fill_thread_row(&state->unpacked, &thread);
    return &state->unpacked;
}

void view_add_thread(void *context, const struct thread *thread)
{
    struct view *view = context;
    if (!filter_accepts(view->options.filter, thread, NULL))
        return;
    row_add(&view->total, thread, &thread->counts);
    note_busiest(view, thread);
    if (view->options.by == BY_THREAD) {
        list_thread(view, thread);
        return;
    }
    struct row *row = row_of_thread(view, thread);
    row_add(row, thread, &thread->counts);
    count_main_thread_once(view, row, thread);
    note_source(view, row, thread->image);
    if (view->options.by == BY_NAME)
        note_leader(row, thread);
    if (view->options.by == BY_NAME && thread->has_own_name)
        row->names = name_range_add(row->names, thread->role, thread->name);
}

static void join_team(struct view *view, struct row *row, const struct image *image,
                      const struct region *region)
{
    void **teams = map_slot(&view->state->teams_by_image, &image->index, sizeof(image->index));
    if (!*teams)
        *teams = must_allocate(1, sizeof(struct map));
    void **slot = map_slot(*teams, row->key, strlen(row->key));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct team));
    struct team *team = *slot;
    team->row = row;
    sums_add(&team->work, &region->counts);
}

static void add_region(void *context, const struct thread *thread, const struct region *region)
{
    struct view *view = context;
    if (!filter_accepts(view->options.filter, thread, region))
        return;
    uintptr_t identity[] = {(uintptr_t)region->label, region->is_openmp};
    struct row *row = row_for(view, identity, sizeof(identity), region->label);
    if (!row->region) {
        row->region = must_allocate(1, sizeof(*row->region));
        *row->region = (struct region_totals){
            .is_openmp = region->is_openmp, .function = region->function, .line = region->line};
    }
    row_add(row, thread, &region->counts);
    row->region->calls = add_saturating(row->region->calls, region->calls);
    row->region->unclosed = row->region->unclosed || region->unclosed;
    note_source(view, row, thread->image);
    if (region->is_openmp) {
        sums_add(&row->region->wait, &region->wait);
        join_team(view, row, thread->image, region);
    }
}

static void end_teams(void *context, const struct image *image)
{
    struct view *view = context;
    void *teams = map_take(&view->state->teams_by_image, &image->index, sizeof(image->index));
    if (teams)
        settle_teams(teams);
}

void view_attach(struct view *view)
{
    struct observer threads = {.context = view, .on_thread = view_add_thread};
    struct observer regions = {.context = view, .on_region = add_region, .on_exit = end_teams};
    model_observe(view->model, view->options.by == BY_REGION ? regions : threads);
}

static void mark_gaps(struct view *view)
{
    const struct model *model = view->model;
    for (size_t i = 0; i < view->state->source_count; i++) {
        const struct row_source *source = &view->state->sources[i];
        /* Samples vouch for a killed program's threads, but say nothing of their regions. */
        if (image_may_lack_threads(source->image) ||
            (source->row->region && source->image->outcome.how == ENDING_UNKNOWN))
            source->row->sums.marks |= MARK_INCOMPLETE;
    }
    /* A damaged line may have belonged to any row that is a sum. */
    for (size_t i = 0; i < view->row_count; i++) {
        struct row *row = view->rows[i];
        if (model->damaged_lines && view->options.by != BY_THREAD)
            row->sums.marks |= MARK_INCOMPLETE;
        if (row->region) {
            row->region->wait.marks |= row->sums.marks;
            row->region->saving_ns.marks |= row->sums.marks;
        }
    }
    if (model_has_gaps(model))
        view->total.sums.marks |= MARK_INCOMPLETE;
}

void view_finish(struct view *view)
{
    map_clear(&view->state->teams_by_image, settle_teams);
    for (size_t i = 0; i < view->row_count; i++) {
        struct row *row = view->rows[i];
        if (view->options.by == BY_PROCESS) {
            row->image = row->image->process->image;
            free(row->key);
            row->key = must_copy(row->image->program);
        }
        if (view->options.by != BY_THREAD) {
            free(row->label);
            row->label = row->names ? name_range_label(row->names, row->key) : must_copy(row->key);
        }
    }
    mark_gaps(view);
    view_sort(view);
    size_t top = view->options.top;
    view->shown_count = top && top < view->row_count ? top : view->row_count;
    view_sum_rest(view);
    view->shown_count += view->state->packed.count;
}
