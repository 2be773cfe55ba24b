/* Feeding a view. */
#include "tools/view/view_state.h"

#include <stdlib.h>

#include "tools/util/cli.h"

enum { SPARE_THREAD_ROWS = 1024 };

const char *const grouping_names[GROUPING_COUNT] = {"thread", "name", "process", "program",
                                                    "rank",   "host", "region"};

/* The threads of one process in one OpenMP region. */
struct team {
    struct row *row;
    struct sums cpu; /* in its only column */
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
    free(row->text);
    *row = (struct row){0};
}

static void settle_team(void *value)
{
    struct team *team = value;
    struct spread spread = sums_spread(&team->cpu, 0);
    struct figure saving = figure_real(spread.max.number - spread.mean.number, spread.max.marks);
    struct figure *largest = &team->row->region->saving_ns;
    if (spread.max.present && (!largest->present || saving.number > largest->number))
        *largest = saving;
    sums_release(&team->cpu);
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
    free(view->state->rows_by_process);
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

static struct row *new_row(struct view *view, const char *lasting_key)
{
    struct row *row = must_allocate(1, sizeof(*row));
    row->label = row->key = lasting_key;
    *APPEND(view->rows, view->row_count) = row;
    return row;
}

static struct row *row_named(struct view *view, const char *key)
{
    void **slot = map_slot(&view->state->rows_by_key, key, strlen(key));
    if (!*slot)
        *slot = new_row(view, map_slot_key(slot));
    return *slot;
}

static struct row *row_of_image(struct view *view, const struct image *image)
{
    struct view_state *state = view->state;
    const struct process *process = image->process;
    if (view->options.by == BY_PROGRAM || view->options.by == BY_HOST)
        return row_named(view, view->options.by == BY_HOST ? process->host : image->program);
    if (view->options.by == BY_RANK) {
        char buffer[24];
        struct text rank = TEXT_IN(buffer);
        text_add_signed(&rank, image->rank);
        return row_named(view, image->rank == NO_RANK ? "(no rank)" : buffer);
    }
    while (state->process_count <= process->index)
        (void)APPEND(state->rows_by_process, state->process_count);
    struct row **row = &state->rows_by_process[process->index];
    return *row ? *row : (*row = new_row(view, image->program));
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

/* Makes an empty row that of this thread alone. */
static void fill_thread_row(struct row *row, const struct thread *thread)
{
    const char *label = thread_label(thread);
    size_t label_size = strlen(label) + 1;
    size_t role_size = strlen(thread->role) + 1;
    row->text = must_allocate(label_size + role_size, 1);
    row->label = memcpy(row->text, label, label_size);
    row->key = memcpy(row->text + label_size, thread->role, role_size);
    row_add(row, thread, &thread->counts);
    row->sums.marks |= thread->incomplete ? MARK_INCOMPLETE : 0;
}

static void note_busiest(struct view *view, const struct thread *thread)
{
    struct count cpu = counts_get(&thread->counts, OS_CPU_NS);
    struct row *busiest = &view->busiest;
    if (!cpu.present || (busiest->key && cpu.value <= sums_column(&busiest->sums, OS_CPU_NS).sum))
        return;
    row_release(busiest);
    fill_thread_row(busiest, thread);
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

static void list_thread(struct view *view, const struct thread *thread)
{
    view_note_source(view, NULL, thread);
    if (view->options.read_by_index && !view->options.top) {
        packed_threads_add(&view->state->packed, thread);
        return;
    }
    fill_thread_row(new_row(view, NULL), thread);
    drop_lesser_threads(view);
}

const struct row *view_row(const struct view *view, size_t index)
{
    struct view_state *state = view->state;
    if (!state->packed.count)
        return view->rows[index];
    struct thread thread = packed_threads_get(&state->packed, index, view->model);
    row_release(&state->unpacked);
    fill_thread_row(&state->unpacked, &thread);
    row_mark_thread(&state->unpacked);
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
    view_note_source(view, row, thread);
    if (view->options.by == BY_NAME)
        note_leader(row, thread);
    if (view->options.by == BY_NAME && thread->has_own_name && strchr(thread->role, '*'))
        row->names = name_range_add(row->names, thread->role, thread->name);
}

static void join_team(struct view *view, struct row *row, const struct image *image,
                      const struct region *region)
{
    void **teams = map_slot(&view->state->teams_by_image, &image->index, sizeof(image->index));
    if (!*teams)
        *teams = must_allocate(1, sizeof(struct map));
    void **slot = map_slot(*teams, &row->key, sizeof(row->key));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct team));
    struct team *team = *slot;
    team->row = row;
    struct count cpu = counts_get(&region->counts, OS_CPU_NS);
    sums_add(&team->cpu, &(struct counts){&cpu, 1});
}

static void add_region(void *context, const struct thread *thread, const struct region *region)
{
    struct view *view = context;
    if (!filter_accepts(view->options.filter, thread, region))
        return;
    uintptr_t identity[] = {(uintptr_t)region->label, region->is_openmp};
    void **slot = map_slot(&view->state->rows_by_key, identity, sizeof(identity));
    struct row *row = *slot;
    if (!row) {
        row = *slot = new_row(view, region->label);
        row->region = must_allocate(1, sizeof(*row->region));
        *row->region = (struct region_totals){
            .is_openmp = region->is_openmp, .function = region->function, .line = region->line};
    }
    row_add(row, thread, &region->counts);
    row->region->calls = add_saturating(row->region->calls, region->calls);
    row->region->unclosed = row->region->unclosed || region->unclosed;
    view_note_source(view, row, thread);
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

void view_finish(struct view *view)
{
    map_clear(&view->state->teams_by_image, settle_teams);
    for (size_t i = 0; i < view->row_count; i++) {
        struct row *row = view->rows[i];
        if (view->options.by == BY_PROCESS) {
            row->image = row->image->process->image;
            row->label = row->key = row->image->program;
        }
        if (row->names)
            row->label = row->text = name_range_label(row->names, row->key);
    }
    view_settle_sources(view);
    view_sort(view);
    size_t top = view->options.top;
    view->shown_count = top && top < view->row_count ? top : view->row_count;
    view_sum_rest(view);
    view->shown_count += view->state->packed.count;
}
