#include "preload/regions/counter_reader.h"

#include "preload/guard/descriptors.h"
#include "preload/guard/state_lock.h"

int counter_reader_check_and_read(struct counter_reader *reader, const struct plan_group *group,
                                  uint64_t *slots)
{
    struct descriptor *descriptors = reader->counters->descriptors;
    const struct descriptor *leader = descriptors + group->first_descriptor;
    int fd = leader->fd;
    if (!fd || descriptor_matches(leader, fd))
        return kernel_group_read_counts(group, descriptors, false, slots);
    /* The program has taken the descriptor, or another thread was just moving it. */
    struct lock_scope scope;
    state_lock_shared(&scope);
    int error = kernel_group_read_counts(group, descriptors, true, slots);
    state_unlock(&scope);
    return error;
}

void counter_reader_run_queue(struct counter_reader *reader, struct reading *reading)
{
    if (run_queue_recall(&reader->run_queue, reading))
        return;
    struct lock_scope scope;
    state_lock_shared(&scope);
    run_queue_refresh(&reader->run_queue, reader->counters, reading);
    state_unlock(&scope);
}

uint64_t counter_reader_cpu_ns(const struct counter_reader *reader, const struct reading *reading)
{
    return has_time_enabled(reading) ? time_enabled_ns(reading)
                                     : reading->slots[OS_CPU_NS] - reader->cpu_clock_lead_ns;
}

/* The two clocks drift apart, and the change from one to the other must not turn time back. */
uint64_t counter_reader_cpu_clock(struct counter_reader *reader, struct reading *reading,
                                  bool has_usage)
{
    if (!has_usage)
        os_read_clocks(reader->counters->tid, reading->slots);
    if ((int64_t)(counter_reader_cpu_ns(reader, reading) - reader->latest_cpu_ns) < 0)
        reader->cpu_clock_lead_ns = reading->slots[OS_CPU_NS] - reader->latest_cpu_ns;
    return counter_reader_cpu_ns(reader, reading);
}

void counter_reader_open(struct counter_reader *reader, struct counter_set *counters)
{
    reader->counters = counters;
    reader->run_queue.switches = RUN_QUEUE_UNKNOWN;
    reader->latest_cpu_ns = 0;
    memset(reader->answers, 0, run.plan.group_count * sizeof(*reader->answers));

    struct reading *first = READING_ON_STACK();
    readings_clear(first);
    counter_reader_events(reader, first, clock_ns(CLOCK_MONOTONIC));
    os_read_clocks(counters->tid, first->slots);
    reader->cpu_clock_lead_ns =
        has_time_enabled(first) ? first->slots[OS_CPU_NS] - time_enabled_ns(first) : 0;
    reader->pages = user_pages_map(counters, first);
}

void counter_reader_close(struct counter_reader *reader)
{
    user_pages_unmap(reader->pages, &run.plan);
    reader->pages = NULL;
}
