#include "tools/watcher/polls.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/util/cli.h"

#define USAGE_COLUMNS (OS_ALL & ~OS_CLOCKS & ~OS_BIT(OS_RUN_QUEUE_NS))

bool poll_thread(struct watched_thread *thread)
{
    struct polled *polled = &thread->polled;
    struct proc_schedule schedule;
    struct proc_stat stat;
    if (proc_read_schedule(&thread->task, &schedule) && schedule.turns) {
        polled->slots[OS_CPU_NS] = schedule.cpu_ns;
        polled->slots[OS_RUN_QUEUE_NS] = schedule.run_queue_ns;
        polled->known |= OS_BIT(OS_RUN_QUEUE_NS);
    } else if (proc_read_stat(&thread->task, &stat)) {
        /* It has yet to run, or this kernel keeps no scheduler statistics. */
        polled->slots[OS_CPU_NS] = (stat.user_ticks + stat.system_ticks) *
                                   (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    } else {
        return false;
    }
    polled->known |= OS_CLOCKS;
    polled->time_ns = clock_ns(CLOCK_MONOTONIC);
    return true;
}

bool poll_details_are_stale(const struct watched_thread *thread)
{
    const struct polled *polled = &thread->polled;
    return !(polled->known & USAGE_COLUMNS) || polled->details_cpu_ns != polled->slots[OS_CPU_NS];
}

bool poll_details(struct watched_thread *thread, struct proc_stat *stat)
{
    struct polled polled = thread->polled;
    if (!proc_read_stat(&thread->task, stat) || !os_read_usage(&thread->task, stat, polled.slots))
        return false;
    polled.known = (polled.known & ~OS_IO) | USAGE_COLUMNS;
    if (thread->process->watch->counting.plan.reads_io && os_read_io(&thread->task, polled.slots))
        polled.known |= OS_IO;
    polled.details_cpu_ns = polled.slots[OS_CPU_NS];
    thread->polled = polled;
    memcpy(thread->name, stat->name, sizeof(thread->name));

    struct placement placement;
    placement_read(thread->task.tid, stat->last_cpu, &placement);
    if (!placement.cpus[0])
        return true;
    if (!thread->placement)
        thread->placement = must_allocate(1, sizeof(placement));
    *thread->placement = placement;
    return true;
}

/* Once the main thread has ended, only the others can tell of the process's memory. */
static struct proc_task any_living_thread(const struct watched_process *process)
{
    for (size_t i = 0; i < process->thread_count; i++) {
        const struct watched_thread *thread = process->threads[i];
        if (!thread->end_ns && !thread->gone_ns)
            return (struct proc_task){.pid = thread->task.pid, .tid = thread->task.tid};
    }
    return (struct proc_task){.pid = process->owner.pid, .tid = PROC_MAIN_THREAD};
}

void poll_words(struct watched_process *process)
{
    if (!process->words_are_stale || process->awaits_exec)
        return;
    char words[LONGEST_COMMAND + 2];
    struct proc_task task = any_living_thread(process);
    long length = proc_read(&task, "cmdline", words, sizeof(words));
    /* The file is empty in the middle of an exec, and again in a zombie. */
    process->words_are_stale = length == 0 && kill(process->owner.pid, 0) == 0 &&
                               clock_ns(CLOCK_MONOTONIC) < process->exec_ns + NS_PER_SECOND;
    if (length <= 0)
        return;
    size_t size = (size_t)length + (words[length - 1] != '\0');
    /* A title leaves the rest of the room blank. */
    while (size > 2 && !words[size - 2] && !words[size - 3])
        size--;
    free(process->words);
    process->words = memcpy(must_allocate(size, 1), words, size);
    process->words_size = size;
}

static void poll_totals(struct watched_process *process)
{
    clockid_t clock = 0;
    struct timespec cpu;
    struct proc_stat stat;
    struct proc_task whole = {.pid = process->owner.pid, .tid = PROC_MAIN_THREAD};
    if (clock_getcpuclockid(whole.pid, &clock) != 0 || clock_gettime(clock, &cpu) != 0 ||
        !proc_read_stat(&whole, &stat))
        return;
    process->total.of[OS_CPU_NS] = timespec_ns(&cpu);
    process->total.of[OS_MINOR_FAULTS] = stat.minor_faults;
    process->total.of[OS_MAJOR_FAULTS] = stat.major_faults;
}

/* A title often ends in what the process is doing, and its role is the words that stay. */
static void keep_steady_words(char *title, const char *before)
{
    size_t steady = 0;
    size_t words = 0;
    for (size_t at = 0;; at++) {
        if ((title[at] == ' ' || !title[at]) && (before[at] == ' ' || !before[at])) {
            steady = at;
            words++;
        }
        if (!title[at] || title[at] != before[at])
            break;
    }
    if (words > 1)
        title[steady] = '\0';
}

void poll_process(struct watched_process *process)
{
    poll_words(process);
    poll_totals(process);
    struct proc_task task = any_living_thread(process);
    uint64_t peak = 0;
    if (proc_read_peak_memory(&task, &peak))
        process->peak_rss_bytes = later(process->peak_rss_bytes, peak);
    /* We may have come too late to see the arguments from before the title. */
    char title[PROC_TITLE_SIZE];
    bool has_words = process->words && !process->words_are_stale;
    if ((has_words && proc_read_title(&task, process->words, title)) ||
        proc_read_title(&task, NULL, title)) {
        if (process->title)
            keep_steady_words(title, process->title);
        free(process->title);
        process->title = must_copy(title);
    }
}
