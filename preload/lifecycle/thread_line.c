#include "preload/lifecycle/thread_line.h"

#include "base/directory.h"
#include "counters/proc.h"
#include "preload/guard/state_lock.h"
#include "preload/lifecycle/features.h"
#include "preload/state/known_threads.h"
#include "preload/state/process.h"
#include "record/room.h"

static struct thread_sums sums;

/* Room for what a line points to. */
struct line_details {
    struct placement placement;
    char title[PROC_TITLE_SIZE];
};

static struct thread_line new_line(pid_t tid, const char *name, uint64_t start_ns, uint64_t time_ns)
{
    return (struct thread_line){.owner = process.self.owner,
                                .tid = tid,
                                .name = name,
                                .start_ns = process_time_ns(start_ns),
                                .time_ns = process_time_ns(time_ns),
                                .plan = &run.plan};
}

static const char *find_title(char title[PROC_TITLE_SIZE])
{
    /* Few programs set one, so /proc is read only if the first argument has changed. */
    const struct command *command = &process.command;
    bool changed =
        command->size && strncmp(command->original, command->words, PROC_TITLE_SIZE) != 0;
    return changed && proc_read_title(&(struct proc_task){0}, command->words, title) ? title : NULL;
}

/* Another thread's placement takes a read of /proc, which a quick sample does without. */
static bool find_placement(const struct thread *thread, struct placement *placement)
{
    if (thread == this_thread) {
        placement_read_own(placement);
        return true;
    }
    struct proc_stat stat;
    if (thread->has_left || thread->latest->os_unread ||
        !proc_read_stat(&(struct proc_task){process.self.owner.pid, thread->tid, NULL}, &stat))
        return false;
    placement_read(thread->tid, stat.last_cpu, placement);
    return true;
}

/* Turns `thread->latest` into what the thread has counted. The line still lacks its counts. */
static struct thread_line describe(struct thread *thread, struct line_details *details)
{
    struct thread_line line = new_line(thread->tid, thread->name, thread->began.of[OS_WALL_NS],
                                       thread->latest->slots[OS_WALL_NS]);
    line.creator = thread->creator;
    line.routine = thread->place;
    features_describe_thread(thread, &line);
    if (thread->tid == line.owner.pid)
        line.title = find_title(details->title);
    if (find_placement(thread, &details->placement))
        line.placement = &details->placement;
    /* Reading another thread's name is slow, so a quick sample repeats the last one seen. */
    if ((!thread->latest->os_unread || !thread->name[0]) &&
        (thread == this_thread || !thread->has_left))
        os_read_name(thread == this_thread ? 0 : thread->tid, thread->name);
    if (thread->paused)
        memcpy(thread->latest, thread->paused_at, reading_size(&run.plan));
    reading_subtract(&run.plan, thread->latest, thread->baseline);
    return line;
}

void thread_line_add_sample(struct text *lines, struct thread *thread)
{
    struct value *values = VALUES_ON_STACK(&run.plan);
    struct line_details details;
    struct thread_line line = describe(thread, &details);
    reading_values(&run.plan, thread->latest, values);
    line.is_sample = true;
    line.interval_ns = process.record.sample_gap_ns;
    thread->has_samples = true;
    line.counts = values;
    encode_thread(lines, &line);
}

static struct usage known_usage(const uint64_t *slots, unsigned failed)
{
    struct usage usage = {0};
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++)
        usage.of[column] = failed & OS_BIT(column) ? 0 : slots[column];
    return usage;
}

/* Returns what it booked to the thread. */
static struct usage write_line(struct thread_line line, const struct reading *counts,
                               bool needs_own_line, const struct thread_sink *sink)
{
    if (process.warming_up)
        return (struct usage){0};
    struct value *values = VALUES_ON_STACK(&run.plan);
    reading_values(&run.plan, counts, values);
    line.counts = values;
    room_write_thread(&process.record, &sums, &line, needs_own_line, sink->scratch);
    if (sink->totals)
        exit_totals_add_thread(sink->totals, &line);
    struct usage counted = known_usage(counts->slots, counts->os_failed);
    balance_book(&sink->balance->threads, NULL, counted.of);
    return counted;
}

void thread_line_write_last(struct thread *thread, const struct thread_sink *sink)
{
    uint64_t written_before = process.record.bytes_written;
    features_write_thread(thread, sink);
    /* If those lines were another thread's, the only harm is one more line. */
    bool has_other_lines = thread->has_samples || process.record.bytes_written != written_before;
    struct usage whole_life = {0};
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++)
        whole_life.of[column] = thread->latest->slots[column] - thread->began.of[column];
    struct line_details details;
    struct thread_line line = describe(thread, &details);
    line.alive = thread != this_thread && !thread->has_left;
    struct usage counted = write_line(line, thread->latest, has_other_lines, sink);
    whole_life = known_usage(whole_life.of, thread->latest->os_failed);
    balance_book(&sink->balance->of[ACCOUNT_EXCLUDED], counted.of, whole_life.of);
    balance_book(&sink->balance->of[ACCOUNT_OVERHEAD], thread->entered.of, thread->began.of);
}

void thread_line_write_sums(struct text *scratch)
{
    room_write_sums(&process.record, &sums, process.self.owner.pid, scratch);
}

/* Such a thread has done none of the program's work. One of ours makes itself known at once. */
static bool is_only_starting(pid_t tid, uint64_t cpu_ns)
{
    if (cpu_ns && cpu_ns < 200 * NS_PER_US)
        state_lock_nap();
    return !cpu_ns || known_threads_has(tid);
}

static void write_if_foreign(void *sink, const char *entry)
{
    pid_t tid = (pid_t)text_read_unsigned(&entry);
    /* With `failure` set, nobody looks past the OS slots. */
    union {
        struct reading reading;
        char room[sizeof(struct reading) + sizeof(struct usage)];
    } memory = {.room = ""};
    struct reading *counts = &memory.reading;
    uint64_t start_ns = 0;
    char name[THREAD_NAME_SIZE];
    if (known_threads_has(tid) || !os_read_clocks(tid, counts->slots) ||
        is_only_starting(tid, counts->slots[OS_CPU_NS]) || !os_read_other(tid, counts->slots) ||
        !os_read_start(tid, &start_ns) || known_threads_had(tid, start_ns) ||
        !os_read_name(tid, name))
        return;
    counts->failure = "the thread was not started through pthread_create";
    counts->os_failed = os_read_run_queue(tid, counts->slots) ? 0 : OS_BIT(OS_RUN_QUEUE_NS);
    struct thread_line line = new_line(tid, name, start_ns, counts->slots[OS_WALL_NS]);
    line.foreign = line.alive = true;
    counts->slots[OS_WALL_NS] -= start_ns;
    struct usage counted = write_line(line, counts, true, sink);
    balance_book(&((const struct thread_sink *)sink)->balance->foreign_threads, NULL, counted.of);
}

void thread_line_write_foreign(const struct thread_sink *sink)
{
    /* If the caller has had all of the process's time, there is no need to look. */
    if (!this_thread || os_others_have_run())
        directory_visit("/proc/self/task", write_if_foreign, (void *)sink);
}
