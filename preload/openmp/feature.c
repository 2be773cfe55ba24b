#include "preload/openmp/feature.h"

#include "preload/lifecycle/threads.h"
#include "preload/regions/lines.h"

enum { NAME_SIZE = 2048 };

THREAD_LOCAL struct openmp_thread *this_openmp_thread;

static struct openmp_thread **state_of(const struct thread *thread)
{
    return feature_state(&openmp_feature, thread);
}

static void create(struct thread *thread)
{
    struct openmp_thread *state = arena_alloc(&this_view->arena, sizeof(*state));
    if (!state)
        return;
    *state = (struct openmp_thread){.view = this_view};
    if (meter_create(&state->idle, this_view))
        *state_of(thread) = this_openmp_thread = state;
}

struct parallel_region *openmp_add_region(struct counter_view *view, struct site *site)
{
    if (!this_openmp_thread)
        thread_do_as_overhead(create);
    struct openmp_thread *state = this_openmp_thread;
    struct parallel_region *region = state ? arena_alloc(&view->arena, sizeof(*region)) : NULL;
    if (!region || !meter_create(&region->phases[PHASE_WORK], view) ||
        !meter_create(&region->phases[PHASE_WAIT], view))
        return NULL;
    struct parallel_region **bucket = &state->buckets[site->number % PARALLEL_BUCKETS];
    region->site = site;
    region->next_in_bucket = *bucket;
    *bucket = region;
    *(state->last ? &state->last->next : &state->first) = region;
    return state->last = region;
}

/* What was open stays so, from zero. */
static void become_child(void)
{
    struct openmp_thread *state = this_openmp_thread;
    if (!state || !this_thread) {
        this_openmp_thread = NULL;
        return;
    }
    for (struct parallel_region *region = state->first; region; region = region->next) {
        region->calls = region->estimated_calls = region->unread_at_start = 0;
        region->call_start = region->call_start ? FIRST_TICK : 0;
        meter_restart(&region->phases[PHASE_WORK]);
        meter_restart(&region->phases[PHASE_WAIT]);
    }
    meter_restart(&state->idle);
    state->parallel_ticks = 0;
    state->parallel_since = state->parallel_since ? FIRST_TICK : 0;
    *state_of(this_thread) = state;
}

/* The worker of a nested team ends by itself, perhaps before its leader has noted the call's end.
 */
static bool has_finished_its_part(const struct thread *thread, const struct openmp_thread *state)
{
    return openmp_call_end(state) != NOT_ENDED ||
           (thread == this_thread && state->membership.team && state->phase == PHASE_WAIT);
}

static void add_region(struct region_writer *writer, const struct parallel_region *region)
{
    const struct openmp_thread *state = *state_of(writer->thread);
    struct meter_sum work = {.counts = READING_ON_STACK()};
    struct meter_sum wait = {.counts = READING_ON_STACK()};
    meter_add_up(&region->phases[PHASE_WORK], writer->now, NOT_ENDED, &work, NULL);
    meter_add_up(&region->phases[PHASE_WAIT], writer->now, openmp_call_end(state), &wait, NULL);
    uint64_t start = region->call_start;
    bool is_open = start && !(state->view->paused && start == writer->now.ticks);
    bool is_estimated = is_open && parallel_region_unread(region) != region->unread_at_start;

    char name[NAME_SIZE];
    struct region_line line = {
        .kind = "openmp",
        .name = name,
        .place = region->site->place,
        .calls = region->calls + is_open,
        .unclosed = is_open && (region->led || !has_finished_its_part(writer->thread, state))};
    if (!line.calls)
        return;
    line.measured_calls = excess(line.calls, region->estimated_calls + is_estimated);
    struct text text = TEXT_IN(name);
    site_add_name(&text, region->site);
    region_lines_add(writer, line, region->site, work.counts, wait.counts);
}

static void add_regions(struct region_writer *writer)
{
    const struct openmp_thread *state = *state_of(writer->thread);
    for (const struct parallel_region *region = state->first; region; region = region->next)
        add_region(writer, region);
}

static void write_thread(const struct thread *thread, const struct thread_sink *sink)
{
    const struct openmp_thread *state = *state_of(thread);
    if (state)
        region_lines_write(thread, sink, state->view, add_regions);
}

/* The CPU time of a worker's intervals between calls, and of its time since the last one. */
static struct value find_spin(const struct openmp_thread *state, struct view_moment now)
{
    struct meter_sum idle = {.counts = READING_ON_STACK()};
    struct meter_sum last_wait = {.counts = READING_ON_STACK()};
    meter_add_up(&state->idle, now, NOT_ENDED, &idle, NULL);
    const struct parallel_region *last = state->innermost;
    if (last)
        meter_add_up(&last->phases[PHASE_WAIT], now, openmp_call_end(state), &last_wait,
                     idle.counts);
    return readings_value(idle.counts, OS_CPU_NS);
}

static void describe_thread(const struct thread *thread, struct thread_line *line)
{
    const struct openmp_thread *state = *state_of(thread);
    if (!state || line->is_sample)
        return;
    struct reading *counts = READING_ON_STACK();
    struct view_moment now = view_at(state->view, thread->latest, counts);
    uint64_t parallel_ns = ticks_to_ns(openmp_parallel_ticks(state, now.ticks));
    if (state->membership.team) {
        thread_line_add_extra(line, OS_OMP_SPIN_NS, find_spin(state, now));
    } else if (parallel_ns) {
        thread_counts_so_far(thread, counts);
        thread_line_add_extra(line, OS_OMP_SERIAL_NS,
                              readings_exact(excess(counts->slots[OS_WALL_NS], parallel_ns)));
    }
}

static void end_thread(struct thread *thread)
{
    *state_of(thread) = this_openmp_thread = NULL;
    teams_give_back();
}

struct feature openmp_feature = {
    .thread_state_size = sizeof(struct openmp_thread *),
    .become_child = become_child,
    .describe_thread = describe_thread,
    .write_thread = write_thread,
    .end_thread = end_thread,
};
