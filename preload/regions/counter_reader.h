/*
 * Reading the calling thread's own counters with as few system calls as may be, and no lock. The
 * usual path is inline: a system call wipes the CPU's predictions, and each return after it is
 * slow.
 */
#ifndef THREADSTAT_COUNTER_READER_H
#define THREADSTAT_COUNTER_READER_H

#include "counters/kernel.h"
#include "counters/user_read.h"
#include "preload/regions/readings.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Whether what is measured comes after the reading, or before it. */
enum edge { EDGE_BEGIN, EDGE_END };

/* When a group was last read through its descriptor, and its time enabled then. */
struct group_answer {
    uint64_t wall_ns;
    uint64_t enabled_ns;
};

struct counter_reader {
    struct counter_set *counters;
    struct user_pages *pages;
    struct group_answer *answers; /* one for each group; the caller provides them */
    struct run_queue run_queue;   /* not the set's, which may miss a short wait at the start */
    uint64_t cpu_clock_lead_ns;   /* over the first group's time enabled */
    uint64_t latest_cpu_ns;
};

/* These two need the state lock. */
void counter_reader_open(struct counter_reader *reader, struct counter_set *counters);
void counter_reader_close(struct counter_reader *reader);

/* The CPU time of a reading of the thread's counter set, on the clock that this reader uses. */
uint64_t counter_reader_cpu_ns(const struct counter_reader *reader, const struct reading *reading);

/*
 * A raw system call can close a descriptor, and the program can then be given its number. Reading
 * it would then take bytes from the program's file, and checking first costs a third of a read. So
 * a descriptor that has just answered is trusted, for less time than the program would need to open
 * enough files to reach that number.
 */
#define TRUST_NS (100 * NS_PER_US)

int counter_reader_check_and_read(struct counter_reader *reader, const struct plan_group *group,
                                  uint64_t *slots);
void counter_reader_run_queue(struct counter_reader *reader, struct reading *reading);
uint64_t counter_reader_cpu_clock(struct counter_reader *reader, struct reading *reading,
                                  bool has_usage);

ALWAYS_INLINE int counter_reader_group(struct counter_reader *reader, size_t index, uint64_t *slots,
                                       uint64_t wall_ns)
{
    const struct plan_group *group = &run.plan.groups[index];
    if (reader->pages && user_pages_read(reader->pages, group, slots))
        return 0;
    struct group_answer *latest = &reader->answers[index];
    const uint64_t *enabled_ns = &slots[group->first_slot + GROUP_ENABLED_NS];
    /* Another file's bytes would not pass for the time. */
    bool answered =
        wall_ns - latest->wall_ns < TRUST_NS &&
        kernel_group_read_counts(group, reader->counters->descriptors, false, slots) == 0 &&
        *enabled_ns - latest->enabled_ns < TRUST_NS;
    int error =
        __builtin_expect(answered, true) ? 0 : counter_reader_check_and_read(reader, group, slots);
    if (!error)
        *latest = (struct group_answer){wall_ns, *enabled_ns};
    return error;
}

ALWAYS_INLINE void counter_reader_events(struct counter_reader *reader, struct reading *reading,
                                         uint64_t wall_ns)
{
    const struct counter_set *set = reader->counters;
    reading->failure = set->failure;
    reading->user_mode_only = set->user_mode_only;
    reading->without_papi = true;
    for (size_t i = 0; i < run.plan.group_count && !reading->failure; i++) {
        int error = counter_reader_group(reader, i, reading->slots, wall_ns);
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

/*
 * `columns` holds the OS_BITs that are wanted. The events are read nearest to what is measured, so
 * that they count little of ours. The other OS columns come next, and the run queue outermost.
 */
ALWAYS_INLINE void counter_reader_read(struct counter_reader *reader, struct reading *reading,
                                       unsigned columns, enum edge edge)
{
    bool has_usage = columns & ~OS_CLOCKS;
    bool has_queue = columns & OS_BIT(OS_RUN_QUEUE_NS);
    reading->os_unread = (OS_ALL & ~(columns | OS_CLOCKS)) | OS_IO;
    reading->os_failed = 0;
    if (has_queue && edge == EDGE_BEGIN) {
        os_read_self(reading->slots);
        counter_reader_run_queue(reader, reading);
    }
    uint64_t wall_ns = edge == EDGE_BEGIN || run.plan.group_count ? clock_ns(CLOCK_MONOTONIC) : 0;
    if (has_usage && edge == EDGE_BEGIN)
        os_read_self(reading->slots);
    counter_reader_events(reader, reading, wall_ns);
    if (has_usage && edge == EDGE_END)
        os_read_self(reading->slots);
    reader->latest_cpu_ns = has_time_enabled(reading)
                                ? time_enabled_ns(reading)
                                : counter_reader_cpu_clock(reader, reading, has_usage);
    reading->slots[OS_CPU_NS] = reader->latest_cpu_ns;
    /* The CPU clock comes with a later real time. */
    if (edge == EDGE_BEGIN)
        reading->slots[OS_WALL_NS] = wall_ns;
    if (has_queue && edge == EDGE_END)
        counter_reader_run_queue(reader, reading);
}

#endif
