#include "preload/lifecycle/thread_line.h"

#include "counters/proc.h"
#include "preload/guard/state_lock.h"
#include "preload/lifecycle/process.h"
#include "preload/lifecycle/threads.h"
#include "preload/regions/regions.h"
#include "preload/samples/sampler.h"

/* A thread as its line shows it. */
struct portrait {
    pid_t tid;
    char name[THREAD_NAME_SIZE];
    uint64_t start_ns;
    uint64_t time_ns;
    const struct thread *thread; /* NULL for a foreign one */
    const struct reading *counts;
};

static void add_line(struct text *line, const char *type, const struct portrait *portrait,
                     const struct value *values)
{
    const struct thread *thread = portrait->thread;
    line_begin(line, type, &process.self.owner);
    line_add_number(line, "tid", (uint64_t)portrait->tid);
    /* In the head of the line, where `line_retract` looks for it. */
    if (!thread)
        line_add_flag(line, "foreign", true);
    line_add_string(line, "name", portrait->name);
    line_add_number(line, "start_ns", process_time_ns(portrait->start_ns));
    line_add_number(line, "time_ns", process_time_ns(portrait->time_ns));
    if (thread && thread->creator)
        line_add_number(line, "creator", (uint64_t)thread->creator);
    if (thread)
        modules_add_place(line, &thread->place);
    if ((!thread || (thread != this_thread && !thread->has_left)) && strcmp(type, "thread") == 0)
        line_add_flag(line, "alive", true);
    line_add_counts(line, &run.plan, values);
    line_end(line);
}

/* Turns `thread->latest` into what the thread has counted. */
static struct portrait portray(struct thread *thread)
{
    struct portrait portrait = {.tid = thread->tid,
                                .start_ns = thread->began.of[OS_WALL_NS],
                                .time_ns = thread->latest->slots[OS_WALL_NS],
                                .thread = thread,
                                .counts = thread->latest};
    /* Reading another thread's name is slow, so a quick sample repeats the last one seen. */
    if ((!thread->latest->os_unread || !thread->name[0]) &&
        (thread == this_thread || !thread->has_left))
        os_read_name(thread == this_thread ? 0 : thread->tid, thread->name);
    memcpy(portrait.name, thread->name, sizeof(portrait.name));
    if (thread->paused)
        memcpy(thread->latest, thread->paused_at, reading_size(&run.plan));
    reading_subtract(&run.plan, thread->latest, thread->baseline);
    return portrait;
}

void thread_line_add_sample(struct text *lines, struct thread *thread)
{
    struct value *values = VALUES_ON_STACK(&run.plan);
    struct portrait portrait = portray(thread);
    reading_values(&run.plan, portrait.counts, values);
    add_line(lines, "sample", &portrait, values);
}

static struct usage known_usage(const uint64_t *slots, unsigned failed)
{
    struct usage usage = {0};
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++)
        usage.of[column] = failed & OS_BIT(column) ? 0 : slots[column];
    return usage;
}

/* Returns what it booked to the thread. */
static struct usage deliver(const struct portrait *portrait, const struct thread_sink *sink)
{
    if (sampler_is_warming_up())
        return (struct usage){0};
    struct value *values = VALUES_ON_STACK(&run.plan);
    reading_values(&run.plan, portrait->counts, values);
    struct text line = text_in(sink->scratch->data, sink->scratch->capacity);
    add_line(&line, "thread", portrait, values);
    record_file_append(&process.record, &line);
    if (sink->tally)
        tally_add_thread(sink->tally, portrait->name, portrait->tid, values);
    struct usage counted = known_usage(portrait->counts->slots, portrait->counts->os_failed);
    balance_book(sink->balance, ACCOUNT_THREADS, NULL, counted.of);
    return counted;
}

void thread_line_write_last(struct thread *thread, const struct thread_sink *sink)
{
    regions_write(thread, sink);
    struct usage whole_life = {0};
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++)
        whole_life.of[column] = thread->latest->slots[column] - thread->began.of[column];
    struct portrait portrait = portray(thread);
    struct usage counted = deliver(&portrait, sink);
    whole_life = known_usage(whole_life.of, portrait.counts->os_failed);
    balance_book(sink->balance, ACCOUNT_EXCLUDED, counted.of, whole_life.of);
    balance_book(sink->balance, ACCOUNT_OVERHEAD, thread->entered.of, thread->began.of);
}

/* Such a thread has done none of the program's work. One of ours makes itself known at once. */
static bool is_only_starting(pid_t tid, uint64_t cpu_ns)
{
    if (cpu_ns && cpu_ns < 200 * NS_PER_US)
        state_lock_nap();
    return !cpu_ns || threads_know(tid);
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
    struct portrait portrait = {.tid = tid, .counts = counts};
    if (threads_know(tid) || !os_read_clocks(tid, counts->slots) ||
        is_only_starting(tid, counts->slots[OS_CPU_NS]) || !os_read_other(tid, counts->slots) ||
        !os_read_start(tid, &portrait.start_ns) || !os_read_name(tid, portrait.name))
        return;
    counts->failure = "the thread was not started through pthread_create";
    counts->os_failed = os_read_run_queue(tid, counts->slots) ? 0 : OS_BIT(OS_RUN_QUEUE_NS);
    portrait.time_ns = counts->slots[OS_WALL_NS];
    counts->slots[OS_WALL_NS] -= portrait.start_ns;
    deliver(&portrait, sink);
}

void thread_line_write_foreign(const struct thread_sink *sink)
{
    /* If the caller has had all of the process's time, there is no need to look. */
    if (!this_thread || os_others_have_run())
        proc_visit_directory("/proc/self/task", write_if_foreign, (void *)sink);
}
