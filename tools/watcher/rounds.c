#include "tools/watcher/rounds.h"

#include "tools/watcher/family.h"
#include "tools/watcher/lines.h"
#include "tools/watcher/news.h"
#include "tools/watcher/polls.h"
#include "tools/watcher/tree.h"

/* The details cost ten times what the clocks do. Past this many threads, they take turns. */
enum { MOST_DETAILS = 64 };
/* A thread that began while its creator was getting counters is in no family. */
enum { RARELY = 8 };

struct round {
    struct rounds *rounds;
    enum round_kind kind;
    size_t stride;
    uint64_t now_ns;
};

static bool lacks_own_counters(const struct watched_thread *thread)
{
    const struct watch *watch = thread->process->watch;
    bool wants_live_events = watch->counting.plan.group_count &&
                             (watch->options.is_live || watch->settings->interval_ns);
    return !thread->own.is_open[CLASS_SOFTWARE] && !thread->own.is_refused &&
           (!family_counts(thread->family, CLASS_SOFTWARE) || wants_live_events);
}

/* Returns whether it read the details. */
static bool visit_thread(struct round *round, struct watched_thread *thread)
{
    uint64_t before_ns = thread->polled.slots[OS_CPU_NS];
    if (thread->end_ns || thread->gone_ns)
        return false;
    if (!poll_thread(thread)) {
        thread->gone_ns = round->now_ns;
        return false;
    }
    if (thread->polled.slots[OS_CPU_NS] != before_ns && lacks_own_counters(thread))
        tree_open_counters(thread, false);
    if (!poll_details_are_stale(thread))
        return false;
    round->rounds->stale_count++;
    struct proc_stat stat;
    if ((round->rounds->number + (size_t)thread->tid) % round->stride ||
        !poll_details(thread, &stat))
        return false;
    if (stat.state == 'Z') {
        news_read_remains(thread);
        thread->gone_ns = round->now_ns;
    }
    return true;
}

/* For the threads that belong to no family, or whose start was lost. */
static void find_new_threads(struct round *round, struct watched_process *process)
{
    size_t living = 0;
    for (size_t i = 0; i < process->thread_count; i++)
        living += !process->threads[i]->end_ns && !process->threads[i]->gone_ns;
    struct proc_stat stat;
    struct proc_task main = {.pid = process->owner.pid, .tid = process->owner.pid};
    if (!proc_read_stat(&main, &stat) || stat.thread_count - stat.is_exiting <= living)
        return;
    size_t known = process->thread_count;
    tree_find_threads(process);
    for (size_t i = known; i < process->thread_count; i++)
        visit_thread(round, process->threads[i]);
}

static void write_samples(struct round *round, struct watched_process *process)
{
    const struct watch *watch = process->watch;
    /* While nothing runs, a sample now and then shows that time goes on. */
    uint64_t age_ns = watch_time_ns(watch, round->now_ns);
    for (size_t i = 0; i < process->thread_count; i++) {
        struct watched_thread *thread = process->threads[i];
        bool is_overdue = round->now_ns - round->rounds->sampled_ns > age_ns / 10;
        if (thread->end_ns || thread->gone_ns || !thread->polled.time_ns ||
            (thread->sampled_cpu_ns == thread->polled.slots[OS_CPU_NS] && !is_overdue))
            continue;
        thread->sampled_cpu_ns = thread->polled.slots[OS_CPU_NS];
        round->rounds->sampled_ns = round->now_ns;
        lines_write_thread(thread, true);
    }
}

static void visit_process(struct round *round, struct watched_process *process)
{
    bool has_details = false;
    bool is_covered = true;
    for (size_t i = 0; i < process->thread_count; i++) {
        has_details |= visit_thread(round, process->threads[i]);
        is_covered &= process->threads[i]->family != NULL;
    }
    if (!is_covered || round->rounds->number % RARELY == 1)
        find_new_threads(round, process);
    if (has_details || round->kind == ROUND_LAST)
        poll_process(process);
    if (round->kind == ROUND_SAMPLES)
        write_samples(round, process);
    /* The last thread to end frees the process. */
    for (size_t i = process->thread_count; i--;)
        news_settle(process->threads[i]);
}

void rounds_poll(struct rounds *rounds, struct watch *watch, enum round_kind kind)
{
    struct round round = {.rounds = rounds,
                          .kind = kind,
                          .stride = kind == ROUND_LAST ? 1 : rounds->stale_count / MOST_DETAILS + 1,
                          .now_ns = clock_ns(CLOCK_MONOTONIC)};
    rounds->number++;
    rounds->stale_count = 0;
    for (size_t i = watch->process_count; i--;) {
        struct watched_process *process = watch->processes[i];
        if (process->is_counted && !process->awaits_exec)
            visit_process(&round, process);
    }
}
