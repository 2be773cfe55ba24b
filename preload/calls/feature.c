#include "preload/calls/feature.h"

#include "preload/calls/patterns.h"
#include "preload/calls/redirect.h"
#include "preload/lifecycle/threads.h"
#include "preload/regions/lines.h"
#include "preload/state/warnings.h"

THREAD_LOCAL struct calls_thread *this_calls_thread;

static atomic_bool has_called_mpi;

static struct calls_thread **state_of(const struct thread *thread)
{
    return feature_state(&calls_feature, thread);
}

/* Otherwise a call from a new place could take a page fault on the table, and count it. */
static void touch_returns(void)
{
    enum { SMALLEST_PAGE = 4096 };
    for (size_t i = 0; i < THUNK_COUNT; i += SMALLEST_PAGE / sizeof(*trampoline_returns))
        atomic_fetch_or(&trampoline_returns[i], 0);
}

/* Most of our time between two calls goes to reading the clock. Four reads cover all of it. */
static uint64_t find_own_gap_ticks(void)
{
    enum { ROUNDS = 3, READS = 32, READS_IN_GAP = 4 };
    uint64_t least = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = ticks_now();
        for (int read = 1; read < READS; read++)
            ticks_now();
        least = smaller(least, ticks_now() - start);
    }
    return least * READS_IN_GAP / READS + 1;
}

static void create(struct thread *thread)
{
    struct calls_thread *state = arena_alloc(&this_view->arena, sizeof(*state));
    if (!state)
        return;
    *state = (struct calls_thread){.view = this_view, .own_gap_ticks = find_own_gap_ticks()};
    touch_returns();
    *state_of(thread) = this_calls_thread = state;
}

static struct function_calls *add(struct calls_thread *state, const struct function *function)
{
    struct arena *arena = &state->view->arena;
    struct function_calls *calls = calls_find(state, function);
    if (!calls && (calls = arena_alloc(arena, sizeof(*calls)))) {
        struct function_calls **bucket = &state->buckets[function->number % CALLS_BUCKETS];
        *calls = (struct function_calls){.function = function, .next_in_bucket = *bucket};
        *bucket = calls;
        *(state->last ? &state->last->next : &state->first) = calls;
        state->last = calls;
    }
    if (!calls || !function->is_region)
        return calls;
    struct meter *meter = arena_alloc(arena, sizeof(*meter));
    if (!meter || !meter_create(meter, state->view))
        return NULL;
    calls->meter = meter;
    return calls;
}

struct function_calls *calls_add(const struct function *function)
{
    struct own_work work;
    own_work_begin(this_view, &work);
    if (!this_calls_thread)
        thread_do_as_overhead(create);
    struct function_calls *calls = this_calls_thread ? add(this_calls_thread, function) : NULL;
    if (function->is_mpi)
        has_called_mpi = true;
    own_work_end(this_view, &work);
    return calls;
}

static void start_process(uint64_t *signal_mask)
{
    (void)signal_mask;
    if (process.measured)
        redirect_start();
}

static void end_process(void)
{
    if (!run.settings.functions.count || !redirect_is_behind() || !process_is_running())
        return;
    struct lock_scope scope;
    state_lock_shared(&scope);
    warnings_note("no dlsym followed the last dlopen, so calls from any library that it loaded are "
                  "not counted");
    state_unlock(&scope);
}

/* What was open stays so, from zero. */
static void become_child(void)
{
    struct calls_thread *state = this_calls_thread;
    if (has_called_mpi)
        has_called_mpi = false;
    if (!state || !this_thread) {
        this_calls_thread = NULL;
        return;
    }
    for (struct function_calls *calls = state->first; calls; calls = calls->next) {
        calls->mpi_calls = calls->mpi_ticks = 0;
        calls->unclosed = false;
        if (calls->meter)
            meter_restart(calls->meter);
    }
    /* But a child is no rank, even if it was made inside a call of MPI's. */
    state->mpi_start = state->mpi_ticks = state->mpi_end = 0;
    for (size_t i = 0; i < state->depth; i++)
        state->open[i].is_mpi = false;
    *state_of(this_thread) = state;
}

static uint64_t open_mpi_ticks(const struct calls_thread *state, uint64_t now)
{
    uint64_t start = state->mpi_start;
    return start ? calls_mpi_ticks(state->view, start, now) : 0;
}

static void add_mpi_line(struct region_writer *writer, const struct function_calls *calls)
{
    const struct calls_thread *state = *state_of(writer->thread);
    uint64_t ticks = calls->mpi_ticks;
    uint64_t open_ticks = state->open_mpi == calls ? open_mpi_ticks(state, writer->now.ticks) : 0;
    struct region_line line = {.kind = "mpi",
                               .name = calls->function->name,
                               .calls = calls->mpi_calls + (open_ticks > 0),
                               .unclosed = open_ticks > 0};
    if (line.calls)
        region_lines_add_timed(writer, line, ticks_to_ns(ticks + open_ticks));
}

static void add_region(struct region_writer *writer, const struct function_calls *calls)
{
    struct meter_sum sum = {.counts = READING_ON_STACK()};
    meter_add_up(calls->meter, writer->now, UINT64_MAX, &sum, NULL);
    struct region_line line = {.kind = "function",
                               .name = calls->function->name,
                               .calls = sum.intervals,
                               .measured_calls = sum.intervals - sum.unread_intervals,
                               .unclosed = calls->unclosed || sum.is_open};
    if (line.calls)
        region_lines_add(writer, line, calls->function, sum.counts, NULL);
}

static void add_lines(struct region_writer *writer)
{
    const struct calls_thread *state = *state_of(writer->thread);
    for (const struct function_calls *calls = state->first; calls; calls = calls->next) {
        if (calls->function->is_mpi)
            add_mpi_line(writer, calls);
        if (calls->meter)
            add_region(writer, calls);
    }
}

static void write_thread(const struct thread *thread, const struct thread_sink *sink)
{
    const struct calls_thread *state = *state_of(thread);
    if (state)
        region_lines_write(thread, sink, state->view, add_lines);
    /*
     * Only the program that prints the table does this, so a wrapper that calls exec says nothing.
     * Under `threadstat run` the report does it, as that knows all the programs of the run.
     */
    if (sink->totals && thread->tid == process.self.owner.pid && !run.started_by_command)
        patterns_say_unmatched();
}

static uint64_t mpi_ns(const struct thread *thread)
{
    const struct calls_thread *state = *state_of(thread);
    if (!state)
        return 0;
    uint64_t ticks = state->mpi_ticks;
    return ticks_to_ns(ticks + open_mpi_ticks(state, view_ticks_at(state->view, thread->latest)));
}

static void describe_thread(const struct thread *thread, struct thread_line *line)
{
    if (has_called_mpi)
        thread_line_add_extra(line, OS_MPI_NS, readings_exact(mpi_ns(thread)));
    else if (process.launch.rank >= 0 && redirect_misses_mpi())
        thread_line_add_extra(
            line, OS_MPI_NS,
            (struct value){.state = VALUE_MISSING,
                           .missing = "MPI is linked statically, or called only through dlsym"});
}

static void end_thread(struct thread *thread)
{
    *state_of(thread) = this_calls_thread = NULL;
}

struct feature calls_feature = {
    .thread_state_size = sizeof(struct calls_thread *),
    .start_process = start_process,
    .become_child = become_child,
    .end_process = end_process,
    .describe_thread = describe_thread,
    .write_thread = write_thread,
    .end_thread = end_thread,
};
