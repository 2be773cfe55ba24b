#include "tools/watcher/tree.h"

#include <stdlib.h>

#include "base/directory.h"
#include "tools/util/cli.h"
#include "tools/watcher/counting.h"
#include "tools/watcher/family.h"
#include "tools/watcher/features.h"
#include "tools/watcher/lines.h"
#include "tools/watcher/polls.h"
#include "tools/watcher/thread_files.h"

/* Each takes a descriptor for each CPU and counter. The threads that the others start are found by
 * polling. */
enum { MOST_FAMILIES_AT_ONCE = 256 };

struct watched_process *tree_add_process(struct watch *watch, pid_t pid, pid_t ppid,
                                         uint64_t start_ns)
{
    struct watched_process *process = watch_find_process(watch, pid);
    if (process)
        tree_end_process(process);
    process = must_allocate(1, sizeof(*process));
    *process = (struct watched_process){.watch = watch,
                                        .index = watch->process_count,
                                        .owner = {pid, start_ns},
                                        .ppid = ppid,
                                        .start_ns = later(start_ns, watch->origin_ns),
                                        .words_are_stale = true,
                                        .exec_ns = start_ns};
    *APPEND(watch->processes, watch->process_count) = process;
    *map_slot(&watch->by_pid, &pid, sizeof(pid)) = process;
    struct watched_process *parent = watch_find_process(watch, ppid);
    if (parent)
        parent->had_children = true;
    return process;
}

void tree_count_process(struct watched_process *process)
{
    counting_prepare(process->watch);
    for (size_t i = process->thread_count; i--;)
        tree_drop_thread(process->threads[i]);
    process->is_counted = true;
    process->watch->counted_count++;
}

void tree_end_process(struct watched_process *process)
{
    struct watch *watch = process->watch;
    for (size_t i = process->thread_count; i--;)
        tree_end_thread(process->threads[i]);
    if (process->is_counted && !process->awaits_exec)
        lines_write_exit(process);
    watch->counted_count -= process->is_counted;
    map_take(&watch->by_pid, &process->owner.pid, sizeof(pid_t));
    watch->processes[process->index] = watch->processes[--watch->process_count];
    watch->processes[process->index]->index = process->index;
    free(process->threads);
    free(process->words);
    free(process->title);
    free(process);
}

void tree_drop_process(struct watched_process *process)
{
    process->watch->counted_count -= process->is_counted;
    process->is_counted = false;
    tree_end_process(process);
}

static void forget_tid(struct watched_thread *thread)
{
    struct watch *watch = thread->process->watch;
    if (watch_find_thread(watch, thread->task.tid) == thread)
        map_take(&watch->by_tid, &thread->task.tid, sizeof(pid_t));
}

void tree_move_thread(struct watched_thread *thread, pid_t tid)
{
    forget_tid(thread);
    thread_files_point_at(thread, tid);
    *map_slot(&thread->process->watch->by_tid, &tid, sizeof(tid)) = thread;
}

struct watched_thread *tree_add_thread(struct watched_process *process, pid_t tid,
                                       uint64_t start_ns)
{
    struct watch *watch = process->watch;
    struct watched_thread *thread = must_allocate(1, sizeof(*thread));
    thread->process = process;
    thread->index = process->thread_count;
    thread->tid = tid;
    thread->start_ns = later(start_ns, process->start_ns);
    thread->sampled_cpu_ns = NEVER;
    *APPEND(process->threads, process->thread_count) = thread;
    tree_move_thread(thread, tid);
    watch->last_birth_ns = later(watch->last_birth_ns, thread->start_ns);
    return thread;
}

struct search {
    struct watched_process *process;
    bool has_entries;
};

static void add_if_unknown(void *context, const char *entry)
{
    struct search *search = context;
    struct watched_process *process = search->process;
    struct proc_task task = {.pid = process->owner.pid, .tid = (pid_t)text_read_unsigned(&entry)};
    struct proc_stat stat;
    search->has_entries = true;
    /* One that is on its way out may have its line already. */
    if (watch_find_thread(process->watch, task.tid) || !proc_read_stat(&task, &stat) ||
        stat.is_exiting)
        return;
    struct watched_thread *thread = tree_add_thread(process, task.tid, proc_start_ns(&stat));
    memcpy(thread->name, stat.name, sizeof(thread->name));
}

bool tree_find_threads(struct watched_process *process)
{
    char path[PROC_PATH_SIZE];
    struct search search = {.process = process};
    proc_path(&(struct proc_task){.pid = process->owner.pid, .tid = PROC_MAIN_THREAD}, "task",
              path);
    directory_visit(path, add_if_unknown, &search);
    return search.has_entries;
}

void tree_restart_thread(struct watched_thread *thread)
{
    struct proc_stat stat;
    if (poll_thread(thread))
        poll_details(thread, &stat);
    memcpy(thread->baseline, thread->polled.slots, sizeof(thread->baseline));
    thread->start_ns = thread->polled.time_ns = clock_ns(CLOCK_MONOTONIC);
    thread->is_restarted = true;
}

void tree_restart_process(struct watched_process *process)
{
    poll_process(process);
    process->total_baseline = process->total;
}

void tree_open_counters(struct watched_thread *thread, bool at_exec)
{
    struct own_counters *own = &thread->own;
    if (thread->process->watch->is_warming_up || own->is_open[CLASS_SOFTWARE])
        return;
    own->waits_for_exec = at_exec;
    own_counters_open(thread, CLASS_SOFTWARE, at_exec);
    if (!own->is_open[CLASS_SOFTWARE])
        return;
    if (!family_counts(thread->family, CLASS_HARDWARE))
        own_counters_open(thread, CLASS_HARDWARE, at_exec);
    if (at_exec || thread->is_restarted) {
        own->opened_at_cpu_ns = thread->polled.slots[OS_CPU_NS];
        own->is_late |= own->opened_at_cpu_ns > thread->baseline[OS_CPU_NS];
        return;
    }
    /* A thread on a core shows no CPU time until the next tick, but it shows that it has run. */
    own->is_late = !poll_thread(thread) || thread->polled.known & OS_BIT(OS_RUN_QUEUE_NS) ||
                   thread->polled.slots[OS_CPU_NS];
    own->opened_at_cpu_ns = thread->polled.slots[OS_CPU_NS];
}

void tree_found_families(struct watch *watch)
{
    size_t count = 0;
    for (size_t i = 0; i < watch->process_count; i++)
        count += watch->processes[i]->thread_count;
    size_t all_count = count;
    count = earlier(count, MOST_FAMILIES_AT_ONCE);
    /* Main threads and other early ones are the likeliest to start threads, so they go first. */
    size_t made = 0;
    for (size_t place = 0; place < count; place++) {
        for (size_t i = 0; i < watch->process_count && made < count; i++) {
            if (place >= watch->processes[i]->thread_count)
                continue;
            struct watched_thread *thread = watch->processes[i]->threads[place];
            struct family *family = family_open(watch, (struct family_request){.tid = thread->tid});
            if (family)
                family_join(family, thread);
            made++;
        }
    }
    watch->lacks_families |= watch->counting.group_count && watch->family_count < all_count;
}

void tree_drop_thread(struct watched_thread *thread)
{
    struct watched_process *process = thread->process;
    watch_features_end_thread(process->watch, thread);
    family_leave(thread);
    own_counters_close(thread);
    forget_tid(thread);
    thread_files_close(thread);
    process->threads[thread->index] = process->threads[--process->thread_count];
    process->threads[thread->index]->index = thread->index;
    free(thread->placement);
    free(thread);
}

void tree_end_thread(struct watched_thread *thread)
{
    struct watched_process *process = thread->process;
    if (process->is_counted && !process->awaits_exec)
        lines_write_thread(thread, false);
    process->end_ns =
        later(process->end_ns, thread->end_ns ? thread->end_ns : thread->polled.time_ns);
    tree_drop_thread(thread);
}
