#include "preload/samples/samples.h"

#include "preload/guard/state_lock.h"
#include "preload/guard/workspace.h"
#include "preload/lifecycle/thread_line.h"
#include "preload/state/process.h"

enum { BATCH = 32 };

/*
 * A pass may cost about 80 quick samples, or more in proportion at intervals above this one. The OS
 * columns other than the clocks come from /proc, and cost about 10. They get what is left.
 */
#define BUDGETED_INTERVAL_NS (100 * NS_PER_MS)
enum { PASS_BUDGET = 80, WHOLE_READ_COST = 10 };

static size_t last_pass_size;

struct sampled {
    uint64_t cpu_ns;
    uint64_t whole_ns; /* when all its OS columns were last read */
    bool partly;
};

static struct sampled *sampled(const struct thread *thread)
{
    return feature_state(&samples_feature, thread);
}

struct pass {
    size_t whole_reads; /* how many threads get all their OS columns */
    bool idle_too;
};

/* The threads stay locked until their lines are written, or a last line could overtake a sample. */
struct batch {
    struct text lines;
    struct thread *threads[BATCH];
    size_t count;
};

static void flush(struct batch *batch)
{
    if (batch->count)
        record_file_append(&process.record, &batch->lines);
    while (batch->count)
        thread_unlock(batch->threads[--batch->count]);
    batch->lines = text_in(batch->lines.data, batch->lines.capacity);
}

static bool has_run_since_sample(const struct thread *thread)
{
    struct usage now;
    return !thread->paused && os_read_clocks(thread->tid, now.of) &&
           now.of[OS_CPU_NS] != sampled(thread)->cpu_ns;
}

static void sample_threads(void *argument, struct text *scratch)
{
    /* Threads take turns: a round ends when none that ran is still owed its whole read. */
    static uint64_t round_start_ns = 1;
    struct pass pass = *(const struct pass *)argument;
    struct batch batch = {.lines = *scratch};
    struct thread_cursor cursor = {0};
    bool any_owed = false;
    last_pass_size = 0;
    for (struct thread *thread; (thread = thread_pool_next(&cursor));) {
        thread_lock(thread);
        bool ran = thread_is_live(thread) && (pass.idle_too || has_run_since_sample(thread));
        /* A thread that has fallen idle still gets its turn, once, for the columns it lacks. */
        bool stale = thread_is_live(thread) && sampled(thread)->partly;
        bool owed = (ran || stale) && sampled(thread)->whole_ns < round_start_ns;
        any_owed |= owed && !pass.whole_reads;
        if (!ran && !(owed && pass.whole_reads)) {
            thread_unlock(thread);
            continue;
        }
        bool whole = pass.whole_reads == SIZE_MAX || (owed && pass.whole_reads);
        pass.whole_reads -= whole && pass.whole_reads != SIZE_MAX;
        sampled(thread)->partly = !whole;
        counter_set_read_other(thread->counters, thread->latest, whole);
        sampled(thread)->cpu_ns = thread->latest->slots[OS_CPU_NS];
        if (whole)
            sampled(thread)->whole_ns = thread->latest->slots[OS_WALL_NS];
        thread_line_add_sample(&batch.lines, thread);
        batch.threads[batch.count++] = thread;
        last_pass_size++;
        if (batch.count == BATCH || batch.lines.length > WORKSPACE_TEXT_SIZE / 16)
            flush(&batch);
    }
    flush(&batch);
    if (!any_owed)
        round_start_ns = clock_ns(CLOCK_MONOTONIC);
}

static void write_samples(struct pass pass, void (*enter)(struct lock_scope *))
{
    struct lock_scope scope;
    enter(&scope);
    if (process_is_running() && !process.warming_up)
        workspace_run(sample_threads, &pass);
    state_unlock(&scope);
}

static void write_checkpoint(void)
{
    if (state_lock_held() == LOCK_NOT_HELD && process_is_running())
        write_samples((struct pass){SIZE_MAX, true}, state_lock_alone);
}

static size_t affordable_whole_reads(void)
{
    size_t budgets = run.settings.interval_ns / BUDGETED_INTERVAL_NS;
    size_t budget = PASS_BUDGET * (budgets ? budgets : 1);
    return last_pass_size + WHOLE_READ_COST < budget ? (budget - last_pass_size) / WHOLE_READ_COST
                                                     : 1;
}

void samples_write_busy(void)
{
    write_samples((struct pass){affordable_whole_reads(), false}, state_lock_shared);
}

void samples_write_all(void)
{
    write_samples((struct pass){SIZE_MAX, true}, state_lock_shared);
}

static void restart_thread(struct thread *thread)
{
    sampled(thread)->cpu_ns = thread->baseline->slots[OS_CPU_NS];
}

struct feature samples_feature = {
    .thread_state_size = sizeof(struct sampled),
    .restart_thread = restart_thread,
    .checkpoint = write_checkpoint,
};
