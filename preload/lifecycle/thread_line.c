#include "preload/lifecycle/thread_line.h"

#include "counters/proc.h"
#include "preload/guard/state_lock.h"
#include "preload/lifecycle/features.h"
#include "preload/state/known_threads.h"
#include "preload/state/process.h"
#include "record/encode.h"

static struct thread_line new_line(pid_t tid, const char *name, uint64_t start_ns, uint64_t time_ns)
{
    return (struct thread_line){.owner = process.self.owner,
                                .tid = tid,
                                .name = name,
                                .start_ns = process_time_ns(start_ns),
                                .time_ns = process_time_ns(time_ns),
                                .plan = &run.plan};
}

/* Turns `thread->latest` into what the thread has counted. The line still lacks its counts. */
static struct thread_line describe(struct thread *thread)
{
    struct thread_line line = new_line(thread->tid, thread->name, thread->began.of[OS_WALL_NS],
                                       thread->latest->slots[OS_WALL_NS]);
    line.creator = thread->creator;
    line.routine = thread->place;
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
    struct thread_line line = describe(thread);
    reading_values(&run.plan, thread->latest, values);
    line.is_sample = true;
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
                               const struct thread_sink *sink)
{
    if (process.warming_up)
        return (struct usage){0};
    struct value *values = VALUES_ON_STACK(&run.plan);
    reading_values(&run.plan, counts, values);
    line.counts = values;
    struct text text = text_in(sink->scratch->data, sink->scratch->capacity);
    encode_thread(&text, &line);
    record_file_append(&process.record, &text);
    if (sink->tally)
        tally_add_thread(sink->tally, line.name, line.tid, values);
    struct usage counted = known_usage(counts->slots, counts->os_failed);
    balance_book(&sink->balance->threads, NULL, counted.of);
    return counted;
}

void thread_line_write_last(struct thread *thread, const struct thread_sink *sink)
{
    features_write_thread(thread, sink);
    struct usage whole_life = {0};
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++)
        whole_life.of[column] = thread->latest->slots[column] - thread->began.of[column];
    struct thread_line line = describe(thread);
    line.alive = thread != this_thread && !thread->has_left;
    struct usage counted = write_line(line, thread->latest, sink);
    whole_life = known_usage(whole_life.of, thread->latest->os_failed);
    balance_book(&sink->balance->of[ACCOUNT_EXCLUDED], counted.of, whole_life.of);
    balance_book(&sink->balance->of[ACCOUNT_OVERHEAD], thread->entered.of, thread->began.of);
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
    write_line(line, counts, sink);
}

void thread_line_write_foreign(const struct thread_sink *sink)
{
    /* If the caller has had all of the process's time, there is no need to look. */
    if (!this_thread || os_others_have_run())
        proc_visit_directory("/proc/self/task", write_if_foreign, (void *)sink);
}
