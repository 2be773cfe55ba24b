#include "tools/watcher/news.h"

#include <stdlib.h>

#include "tools/util/cli.h"
#include "tools/watcher/counting.h"
#include "tools/watcher/family.h"
#include "tools/watcher/lines.h"
#include "tools/watcher/polls.h"
#include "tools/watcher/tree.h"

/* The counts of a thread follow its end within microseconds, unless they were lost. */
#define PATIENCE_NS (2 * NS_PER_SECOND)

static struct watched_process *add_child(struct watched_process *parent,
                                         const struct kernel_report *report)
{
    struct watched_process *process =
        tree_add_process(parent->watch, report->pid, parent->owner.pid, report->time_ns);
    tree_count_process(process);
    process->words_are_stale = parent->words_are_stale;
    if (parent->words) {
        process->words_size = parent->words_size;
        process->words =
            memcpy(must_allocate(parent->words_size, 1), parent->words, parent->words_size);
    }
    return process;
}

static void take_birth(struct watch *watch, const struct kernel_report *report)
{
    struct watched_thread *creator = watch_find_thread(watch, report->creator);
    if (!creator || !creator->family)
        return;
    /* A poll may have found it just before the report came, and even have seen it go. */
    struct watched_thread *thread = watch_find_thread(watch, report->tid);
    bool is_known = thread && thread->process->is_counted && !thread->family && !thread->end_ns;
    if (!is_known) {
        struct watched_process *process = report->pid == creator->task.pid
                                              ? creator->process
                                              : add_child(creator->process, report);
        thread = tree_add_thread(process, report->tid, report->time_ns);
        memcpy(thread->name, creator->name, sizeof(thread->name));
        if (process != creator->process)
            memcpy(process->name, creator->name, sizeof(process->name));
    }
    if (thread->sampled_cpu_ns == NEVER)
        thread->start_ns = report->time_ns;
    if (thread->process == creator->process)
        thread->creator = creator->tid;
    if (family_counts(creator->family, CLASS_HARDWARE))
        own_counters_close(thread);
    family_join(creator->family, thread);
}

static void take_exec(struct watched_process *process, const struct kernel_report *report)
{
    /* The kernel has ended all other threads, and given the caller the process's id. */
    for (size_t i = process->thread_count; i--;) {
        struct watched_thread *thread = process->threads[i];
        if (thread->end_ns) {
            tree_end_thread(thread);
            continue;
        }
        if (thread->task.tid != report->pid)
            tree_move_thread(thread, report->pid);
        thread->gone_ns = 0;
        memcpy(thread->name, report->name, sizeof(thread->name));
    }
    lines_note_exec(process);
    memcpy(process->name, report->name, sizeof(process->name));
    /* The command's own arguments serve if it ends before we can read them. */
    if (!process->is_command || process->has_execed) {
        free(process->words);
        process->words = NULL;
    }
    free(process->title);
    process->title = process->is_announced ? must_copy(report->name) : NULL;
    process->words_are_stale = process->has_execed = true;
    process->awaits_exec = false;
    process->exec_ns = report->time_ns;
    process->peak_rss_bytes = 0;
}

bool news_read_remains(struct watched_thread *thread)
{
    struct watched_process *process = thread->process;
    struct proc_stat stat;
    if (!poll_thread(thread) || !poll_details(thread, &stat))
        return true;
    thread->polled.is_final = stat.state == 'Z';
    if (thread->polled.is_final && stat.thread_count == 1) {
        poll_process(process);
        watch_set_ending(process, stat.wait_status);
    }
    return stat.is_exiting;
}

static void take_end(struct watched_thread *thread, const struct kernel_report *report)
{
    struct watched_process *process = thread->process;
    bool is_last = thread->task.tid == report->pid && process->thread_count == 1;
    if (is_last && !news_read_remains(thread)) {
        /* The kernel says the same when it takes the counters off a setuid program. */
        family_leave(thread);
        own_counters_close(thread);
        thread->own.is_refused = true;
        process->words_are_stale = true;
        return;
    }
    thread->end_ns = report->time_ns;
    news_settle(thread);
}

static bool awaits_reports(struct watched_thread *thread)
{
    const struct watch *watch = thread->process->watch;
    const struct family *family = thread->family;
    uint64_t waited_ns = excess(clock_ns(CLOCK_MONOTONIC), later(thread->end_ns, thread->gone_ns));
    /* The report of its birth may still be unread, and would give it a second line. */
    if (!family)
        return watch->family_count && thread->gone_ns >= watch->reports_read_ns;
    if (!thread->end_ns)
        return waited_ns < PATIENCE_NS;
    if (!family_has_root(family, thread))
        return family_counts(family, CLASS_SOFTWARE) && !family_has_delivered(thread) &&
               waited_ns < PATIENCE_NS;
    /* A root has software counters of its own. */
    if (!watch->counting.has_class[CLASS_HARDWARE] || !family_counts(family, CLASS_HARDWARE))
        return false;
    family_settle_root(thread);
    return !family_has_delivered(thread);
}

void news_settle(struct watched_thread *thread)
{
    struct watched_process *process = thread->process;
    bool is_main = thread->tid == process->owner.pid;
    bool is_alone = process->thread_count == 1;
    if ((!thread->end_ns && !thread->gone_ns) || awaits_reports(thread))
        return;
    /* Our child's main thread stays in /proc until we collect its status. */
    if (process->is_command && (is_main || is_alone) && thread->task.tid == process->owner.pid)
        return;
    tree_end_thread(thread);
    if (is_alone && !process->is_command)
        tree_end_process(process);
}

static void take_one(struct watch *watch, const struct kernel_report *report)
{
    struct watched_thread *thread = watch_find_thread(watch, report->tid);
    struct watched_process *process =
        report->kind == REPORT_EXEC ? watch_find_process(watch, report->pid) : NULL;
    if (report->kind == REPORT_BIRTH) {
        take_birth(watch, report);
    } else if (process && process->is_counted) {
        take_exec(process, report);
    } else if (!thread || !thread->family) {
        return;
    } else if (report->kind == REPORT_NAME) {
        memcpy(thread->name, report->name, sizeof(thread->name));
    } else if (report->kind == REPORT_END) {
        take_end(thread, report);
    } else if (report->kind == REPORT_COUNT) {
        family_take_count(thread, report->counter, report->count);
        if (family_has_delivered(thread))
            news_settle(thread);
    }
}

/* This is done after all the reports, so as not to be done for what has ended already. */
static void follow_up(struct watch *watch, const struct kernel_report *report)
{
    struct watched_thread *thread = watch_find_thread(watch, report->tid);
    if (!thread || thread->end_ns)
        return;
    if (report->kind == REPORT_EXEC)
        poll_words(thread->process);
    if (report->kind == REPORT_BIRTH && reports_are_urgent(watch))
        tree_open_counters(thread, false);
}

enum news_kind news_take(struct watch *watch)
{
    size_t count = 0;
    watch->reports_read_ns = clock_ns(CLOCK_MONOTONIC);
    const struct kernel_report *reports = reports_read(watch, &count);
    for (size_t i = 0; i < count; i++)
        take_one(watch, &reports[i]);
    enum news_kind news = count ? NEWS_OF_THREADS : NEWS_NONE;
    for (size_t i = 0; i < count; i++) {
        if (reports[i].kind == REPORT_EXEC)
            news = NEWS_OF_PROGRAMS;
        if (reports[i].kind == REPORT_BIRTH || reports[i].kind == REPORT_EXEC)
            follow_up(watch, &reports[i]);
    }
    return news;
}
