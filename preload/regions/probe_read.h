/*
 * Taking a probe's reading. It is inline for the callers that must be fastest: a system call wipes
 * the CPU's predictions, and each return after it is slow.
 */
#ifndef THREADSTAT_PROBE_READ_H
#define THREADSTAT_PROBE_READ_H

#include "counters/kernel.h"
#include "preload/regions/probe.h"
#include "preload/state/process.h"

#define PROBE_INLINE static inline __attribute__((always_inline))

/*
 * A raw system call can close a descriptor, and the program can then be given its number. No call
 * reads counters but spares other files, and asking first costs a third of a read. So a descriptor
 * that has just answered is trusted, for less time than it takes to open the files below it.
 */
#define TRUST_NS (100 * NS_PER_US)

int probe_read_untrusted(struct probe *probe, const struct plan_group *group, uint64_t *slots);
void probe_read_run_queue(struct probe *probe, struct reading *reading);
uint64_t probe_read_cpu_clock(struct probe *probe, struct reading *reading, bool has_usage);

PROBE_INLINE int probe_read_group(struct probe *probe, size_t index, uint64_t *slots,
                                  uint64_t wall_ns)
{
    const struct plan_group *group = &run.plan.groups[index];
    if (probe->pages && user_pages_read(probe->pages, group, slots))
        return 0;
    struct group_answer *latest = &probe->answers[index];
    const uint64_t *enabled_ns = &slots[group->first_slot + GROUP_ENABLED_NS];
    /* Another file's bytes would not pass for the time. */
    bool answered =
        wall_ns - latest->wall_ns < TRUST_NS &&
        kernel_group_read(&run.plan, group, probe->counters->descriptors, false, slots) == 0 &&
        *enabled_ns - latest->enabled_ns < TRUST_NS;
    int error = __builtin_expect(answered, true) ? 0 : probe_read_untrusted(probe, group, slots);
    if (!error)
        *latest = (struct group_answer){wall_ns, *enabled_ns};
    return error;
}

PROBE_INLINE void probe_read_events(struct probe *probe, struct reading *reading, uint64_t wall_ns)
{
    const struct counter_set *set = probe->counters;
    reading->failure = set->failure;
    for (size_t i = 0; i < run.plan.group_count && !reading->failure; i++) {
        int error = probe_read_group(probe, i, reading->slots, wall_ns);
        if (error)
            reading->failure = set->failure ? set->failure : kernel_failure(error);
    }
    reading->slots[OS_WALL_NS] = wall_ns;
}

static inline bool has_time_enabled(const struct reading *reading)
{
    return run.plan.group_count && !reading->failure;
}

/* A group's time enabled is the thread's CPU time, and comes at no cost. */
static inline uint64_t time_enabled_ns(const struct reading *reading)
{
    return reading->slots[run.plan.groups[0].first_slot + GROUP_ENABLED_NS];
}

/* From the outside in: the run queue, the other OS columns, the events. */
PROBE_INLINE void probe_read_raw(struct probe *probe, struct reading *reading, unsigned columns,
                                 enum edge edge)
{
    bool has_usage = columns & ~OS_CLOCKS;
    bool has_queue = columns & OS_BIT(OS_RUN_QUEUE_NS);
    reading->os_unread = OS_ALL & ~(columns | OS_CLOCKS);
    reading->os_failed = 0;
    if (has_queue && edge == EDGE_BEGIN) {
        os_read_self(reading->slots);
        probe_read_run_queue(probe, reading);
    }
    uint64_t wall_ns = edge == EDGE_BEGIN || run.plan.group_count ? clock_ns(CLOCK_MONOTONIC) : 0;
    if (has_usage && edge == EDGE_BEGIN)
        os_read_self(reading->slots);
    probe_read_events(probe, reading, wall_ns);
    if (has_usage && edge == EDGE_END)
        os_read_self(reading->slots);
    probe->latest_cpu_ns = has_time_enabled(reading)
                               ? time_enabled_ns(reading)
                               : probe_read_cpu_clock(probe, reading, has_usage);
    reading->slots[OS_CPU_NS] = probe->latest_cpu_ns;
    /* The CPU clock comes with a later real time. */
    if (edge == EDGE_BEGIN)
        reading->slots[OS_WALL_NS] = wall_ns;
    if (has_queue && edge == EDGE_END)
        probe_read_run_queue(probe, reading);
}

PROBE_INLINE void probe_read_inline(struct probe *probe, struct reading *reading, unsigned columns,
                                    enum edge edge)
{
    /* Asked first, so that a reading which is not of the warm-up is later than `warm`. */
    probe->warming_up = process.warming_up;
    if (probe->paused) {
        probe_copy(reading, probe->frozen);
        reading->os_unread = OS_ALL & ~(columns | OS_CLOCKS);
        return;
    }
    probe_read_raw(probe, reading, columns, edge);
    reading_subtract(&run.plan, reading, probe->left_out);
}

#endif
