#include "preload/samples/samples.h"

#include "preload/guard/state_lock.h"
#include "preload/guard/workspace.h"
#include "preload/lifecycle/thread_line.h"
#include "preload/state/process.h"

enum { BATCH = 32 };

/*
 * A pass may cost about 80 quick samples, or more in proportion at intervals above this one. A
 * thread's OS columns other than the clocks cost about 10, and get what is left.
 */
#define BUDGETED_INTERVAL_NS (100 * NS_PER_MS)
enum { PASS_BUDGET = 80, WHOLE_READ_COST = 10 };

static size_t last_pass_size;
static uint64_t last_line_ns;
/* Threads take turns at whole reads. A round ends when none is waiting for its turn. */
static uint64_t round_start_ns = 1;
/* The process's CPU time that samples have covered. If it has no more, no idle thread has run. */
static uint64_t covered_cpu_ns;

/* A thread, as of its last sample. */
struct sampled {
    uint64_t cpu_ns;
    uint64_t whole_ns;   /* when all its OS columns were last read */
    uint64_t visited_ns; /* the start of the last pass that looked at it */
    bool partly;
    bool idle;
};

static struct sampled *sampled(const struct thread *thread)
{
    return feature_state(&samples_feature, thread);
}

/* A hung process would leave no sign of life, so it gets a line after a tenth of its age. */
static bool has_been_silent(uint64_t now_ns)
{
    uint64_t since_ns = last_line_ns > process.start_ns ? last_line_ns : process.start_ns;
    return now_ns > since_ns && now_ns - since_ns > (now_ns - process.start_ns) / 10;
}

/* Of `thread->latest`, which has just been read. */
static void add_sample(struct text *lines, struct thread *thread, bool whole)
{
    struct sampled *last = sampled(thread);
    const uint64_t *slots = thread->latest->slots;
    if (slots[OS_CPU_NS] > last->cpu_ns)
        covered_cpu_ns += slots[OS_CPU_NS] - last->cpu_ns;
    last->cpu_ns = slots[OS_CPU_NS];
    last->partly = !whole;
    if (whole)
        last->whole_ns = slots[OS_WALL_NS];
    last_line_ns = slots[OS_WALL_NS];
    thread_line_add_sample(lines, thread);
}

static void add_whole_sample(struct text *lines, struct thread *thread)
{
    counter_set_read_other(thread->counters, thread->latest, true);
    add_sample(lines, thread, true);
}

/* Makes a quick reading. A thread that was idle most likely still is, so its counters can wait. */
static bool read_if_it_ran(struct thread *thread)
{
    const struct sampled *last = sampled(thread);
    struct usage now;
    if (thread->paused ||
        (last->idle && (!os_read_clocks(thread->tid, now.of) || now.of[OS_CPU_NS] == last->cpu_ns)))
        return false;
    counter_set_read_other(thread->counters, thread->latest, false);
    return !thread->latest->os_failed && thread->latest->slots[OS_CPU_NS] != last->cpu_ns;
}

static void visit(struct sample_pass *pass, struct thread *thread, struct text *lines)
{
    if (pass->sweep == SWEEP_ALL) {
        add_whole_sample(lines, thread);
        return;
    }
    struct sampled *last = sampled(thread);
    bool is_checked = last->idle == (pass->sweep == SWEEP_IDLE);
    bool ran = is_checked && read_if_it_ran(thread);
    /* A thread that has fallen idle still gets its turn, once, for the columns that it lacks. */
    bool has_turn = (ran || last->partly) && last->whole_ns < round_start_ns;
    bool whole = has_turn && pass->whole_reads;
    pass->some_must_wait |= has_turn && !whole;
    pass->whole_reads -= whole;
    pass->written += ran || whole;
    if (whole)
        add_whole_sample(lines, thread);
    else if (ran)
        add_sample(lines, thread, false);
    if (is_checked)
        last->idle = !ran;
    if (is_checked || whole)
        last->visited_ns = pass->start_ns;
}

static struct thread *next_thread(struct sample_pass *pass)
{
    for (struct thread *thread; (thread = thread_pool_next(&pass->cursor));) {
        const struct sampled *last = sampled(thread);
        if (pass->sweep == SWEEP_ALL ||
            (pass->sweep == SWEEP_BUSY && (!last->idle || last->partly)) ||
            (pass->sweep == SWEEP_IDLE && last->visited_ns != pass->start_ns))
            return thread;
    }
    return NULL;
}

/* Returns false if the pass is over. */
static bool next_sweep(struct sample_pass *pass, struct text *lines)
{
    pass->cursor = (struct thread_cursor){0};
    if (pass->sweep == SWEEP_ALL)
        return false;
    if (pass->sweep == SWEEP_BUSY && covered_cpu_ns < pass->process_cpu_ns) {
        pass->sweep = SWEEP_IDLE;
        return true;
    }
    if (pass->sweep == SWEEP_IDLE)
        covered_cpu_ns = pass->process_cpu_ns;
    struct thread *any = thread_pool_next(&pass->cursor);
    if (any && has_been_silent(pass->start_ns))
        add_whole_sample(lines, any);
    last_pass_size = pass->written;
    if (!pass->some_must_wait)
        round_start_ns = clock_ns(CLOCK_MONOTONIC);
    return false;
}

struct batch {
    struct sample_pass *pass;
    bool more;
};

static void write_batch(void *argument, struct text *lines)
{
    struct batch *batch = argument;
    batch->more = true;
    for (int i = 0; batch->more && i < BATCH && lines->length < WORKSPACE_TEXT_SIZE / 16; i++) {
        struct thread *thread = next_thread(batch->pass);
        if (thread)
            visit(batch->pass, thread, lines);
        else
            batch->more = next_sweep(batch->pass, lines);
    }
    if (lines->length)
        record_file_append(&process.record, lines);
}

bool samples_write_batch(struct sample_pass *pass)
{
    struct batch batch = {pass, false};
    if (process.phase == PHASE_RUNNING && !process.warming_up)
        workspace_run(write_batch, &batch);
    return batch.more;
}

static size_t affordable_whole_reads(void)
{
    size_t budgets = run.settings.interval_ns / BUDGETED_INTERVAL_NS;
    size_t budget = PASS_BUDGET * (budgets ? budgets : 1);
    if (last_pass_size + WHOLE_READ_COST >= budget)
        return 1;
    return (budget - last_pass_size) / WHOLE_READ_COST;
}

/* The kernel names a process's CPU clock by its inverted pid, above three bits of kind. */
static uint64_t process_cpu_ns(void)
{
    enum { KIND_BITS = 3, SCHEDULER_CLOCK = 2 };
    return clock_ns((clockid_t)(~(unsigned)process.self.owner.pid << KIND_BITS | SCHEDULER_CLOCK));
}

struct sample_pass samples_of_busy_threads(void)
{
    return (struct sample_pass){.sweep = SWEEP_BUSY,
                                .start_ns = clock_ns(CLOCK_MONOTONIC),
                                .process_cpu_ns = process_cpu_ns(),
                                .whole_reads = affordable_whole_reads()};
}

struct sample_pass samples_of_all_threads(void)
{
    return (struct sample_pass){.sweep = SWEEP_ALL};
}

static void write_checkpoint(void)
{
    if (state_lock_held() != LOCK_NOT_HELD || !process_is_running())
        return;
    struct lock_scope scope;
    state_lock_alone(&scope);
    for (struct sample_pass pass = samples_of_all_threads(); samples_write_batch(&pass);)
        ;
    state_unlock(&scope);
}

static void become_child(void)
{
    if (covered_cpu_ns)
        covered_cpu_ns = 0;
}

static void restart_thread(struct thread *thread)
{
    sampled(thread)->cpu_ns = thread->baseline->slots[OS_CPU_NS];
}

struct feature samples_feature = {
    .thread_state_size = sizeof(struct sampled),
    .become_child = become_child,
    .restart_thread = restart_thread,
    .checkpoint = write_checkpoint,
};
