#include "tools/watcher/scan.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/directory.h"
#include "record/head.h"
#include "tools/util/cli.h"
#include "tools/watcher/family.h"
#include "tools/watcher/polls.h"
#include "tools/watcher/tree.h"

#define SHIM_NAME "libthreadstat.so"
/* The loader may not have come to the shim yet. */
#define LOADING_NS (200 * NS_PER_MS)

static bool read_main_stat(pid_t pid, struct proc_stat *stat)
{
    return proc_read_stat(&(struct proc_task){.pid = pid, .tid = pid}, stat);
}

/* The shim takes samples in a task that looks like a child, but sends no signal when it ends. */
static bool is_ours(pid_t pid, const struct proc_stat *stat)
{
    return pid == getpid() || (!stat->exit_signal && strcmp(stat->name, "threadstat") == 0);
}

struct watched_process *scan_add_process(struct watch *watch, pid_t pid)
{
    struct proc_stat stat;
    if (!read_main_stat(pid, &stat) || (stat.is_exiting && stat.thread_count == 1) ||
        is_ours(pid, &stat))
        return NULL;
    struct watched_process *process =
        tree_add_process(watch, pid, stat.parent, proc_start_ns(&stat));
    memcpy(process->name, stat.name, sizeof(process->name));
    return process;
}

/* Whether a file of the process mentions the shim: 1 or 0, or -1 if we may not read it. */
static int mentions_shim(pid_t pid, const char *file, int separator)
{
    char path[PROC_PATH_SIZE];
    proc_path(&(struct proc_task){.pid = pid, .tid = PROC_MAIN_THREAD}, file, path);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return -1;
    char *entry = NULL;
    size_t capacity = 0;
    int found = -1;
    while (found < 1 && getdelim(&entry, &capacity, separator, stream) > 0)
        found = strstr(entry, SHIM_NAME) != NULL;
    free(entry);
    fclose(stream);
    return found;
}

void scan_count_late(struct watched_process *process)
{
    tree_count_process(process);
    tree_find_threads(process);
    for (size_t i = 0; i < process->thread_count; i++) {
        struct watched_thread *thread = process->threads[i];
        if (!process->may_load_shim && i == 0) {
            struct family_request request = {.tid = thread->tid};
            struct family *family = family_open(process->watch, request);
            if (family)
                family_join(family, thread);
        }
        /* What it did under the shim may be in the record already. */
        if (process->had_shim && thread->tid == process->owner.pid) {
            tree_restart_thread(thread);
            tree_restart_process(process);
            process->start_ns = thread->start_ns;
            thread->own.is_late = true;
        }
        tree_open_counters(thread, false);
    }
    poll_words(process);
}

/* The shim may have left by an exec that it did not see, or come in by one that we did not. */
static void judge(struct watched_process *process, const struct proc_stat *stat, uint64_t now_ns)
{
    pid_t pid = process->owner.pid;
    if (stat->stack_start != process->seen_stack) {
        process->seen_stack = stat->stack_start;
        process->exec_ns = now_ns;
    }
    if (process->judged_stack == stat->stack_start)
        return;
    int has_shim = mentions_shim(pid, "maps", '\n');
    if (!has_shim && now_ns < process->exec_ns + LOADING_NS)
        return;
    process->judged_stack = stat->stack_start;
    process->had_shim |= has_shim == 1;
    if (has_shim == 0 && !process->is_counted) {
        memcpy(process->name, stat->name, sizeof(process->name));
        process->may_load_shim = mentions_shim(pid, "environ", '\0') != 0;
        scan_count_late(process);
    } else if (has_shim == 1 && process->is_counted) {
        /* The shim counts from the exec on, so our lines may overlap with its by one scan. */
        process->how = ENDING_EXEC;
        struct watch *watch = process->watch;
        tree_end_process(process);
        scan_add_process(watch, pid);
    }
}

/* Of a process that the shim counts, we keep the threads only for the features' sake. */
static void follow_threads(struct watched_process *process, const struct proc_stat *stat)
{
    /* After an exec the shim gives the main thread a new line, so its polls start afresh too. */
    bool has_execed = stat->stack_start != process->seen_stack;
    for (size_t i = process->thread_count; i--;) {
        if (has_execed || process->threads[i]->gone_ns)
            tree_drop_thread(process->threads[i]);
    }
    if (stat->thread_count != process->thread_count)
        tree_find_threads(process);
}

static void review(struct watched_process *process, uint64_t now_ns)
{
    struct proc_stat stat;
    if (process->awaits_exec || (process->is_counted && !process->may_load_shim))
        return;
    if (!read_main_stat(process->owner.pid, &stat) ||
        proc_start_ns(&stat) > process->owner.birth_ns + NS_PER_SECOND) {
        if (!process->is_counted)
            tree_end_process(process);
        return;
    }
    if (!process->is_counted && process->watch->needs_threads)
        follow_threads(process, &stat);
    judge(process, &stat, now_ns);
}

static void note_pid(void *context, const char *entry)
{
    struct scan *scan = context;
    if (isdigit((unsigned char)*entry))
        *APPEND(scan->pids, scan->pid_count) = (pid_t)text_read_unsigned(&entry);
}

struct stranger {
    pid_t pid, parent;
};

/* Returns those in `now` that were not in `before`, with their parents. Free the result. */
static struct stranger *find_strangers(struct watch *watch, const struct scan *before,
                                       const struct scan *now, size_t *count)
{
    struct stranger *strangers = NULL;
    size_t old = 0;
    for (size_t i = 0; i < now->pid_count; i++) {
        pid_t pid = now->pids[i];
        struct proc_stat stat;
        while (old < before->pid_count && before->pids[old] < pid)
            old++;
        if ((old == before->pid_count || before->pids[old] != pid) &&
            !watch_find_process(watch, pid) && read_main_stat(pid, &stat))
            *APPEND(strangers, *count) = (struct stranger){pid, stat.parent};
    }
    return strangers;
}

/* Returns whether it is the child of one that we know. */
static bool adopt(struct watch *watch, const struct stranger *stranger)
{
    const struct watched_process *parent = watch_find_process(watch, stranger->parent);
    if (!parent)
        return false;
    bool is_counted = parent->is_counted && !parent->may_load_shim && !parent->awaits_exec;
    /* The shim may have been in the parent when it forked. */
    bool predates_us = !watch->is_attached && parent->had_shim;
    struct watched_process *process = scan_add_process(watch, stranger->pid);
    if (process && is_counted && !(predates_us && process->start_ns <= parent->start_ns)) {
        tree_count_process(process);
        /* It has just ended. If the kernel reports it, it gets its lines then. */
        if (!tree_find_threads(process) || !process->thread_count)
            tree_drop_process(process);
    }
    return true;
}

/* A daemon's parent is gone too soon for us to see, but the shim has put it in the record. */
static bool note_line(void *watch, char *head)
{
    bool goes_on = false;
    pid_t pid = head_turning_point(head, &goes_on);
    struct proc_stat stat;
    if (pid && goes_on && !watch_find_process(watch, pid) && read_main_stat(pid, &stat) &&
        proc_start_ns(&stat) + NS_PER_SECOND > ((struct watch *)watch)->origin_ns)
        scan_add_process(watch, pid);
    return false;
}

void scan_run(struct scan *scan, struct watch *watch)
{
    /* Ranks share the record, and each has a watcher of its own. */
    if (watch->needs_threads && watch->shares_with_shim && watch->options.launch.rank < 0) {
        char scratch[16 * 1024];
        struct text text = TEXT_IN(scratch);
        record_file_visit(&watch->file, &scan->record_offset, &text, note_line, watch);
    }
    struct scan now = {.record_offset = scan->record_offset};
    directory_visit("/proc", note_pid, &now);
    size_t count = 0;
    struct stranger *strangers = find_strangers(watch, scan, &now, &count);
    scan_release(scan);
    *scan = now;
    /* Pids wrap around, so a child can come before its parent. */
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = 0; i < count; i++) {
            if (strangers[i].pid && adopt(watch, &strangers[i])) {
                strangers[i].pid = 0;
                has_grown = true;
            }
        }
    }
    free(strangers);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    for (size_t i = watch->process_count; i--;)
        review(watch->processes[i], now_ns);
}

void scan_release(struct scan *scan)
{
    free(scan->pids);
}
