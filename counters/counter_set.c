#include "counters/counter_set.h"

#include <stdlib.h>

#include "base/system.h"
#include "counters/kernel.h"
#include "counters/papi_set.h"
#include "counters/proc.h"

/* A thread that has been off its core for less than this cannot have waited long for one. */
#define SHORT_ABSENCE_NS (250 * NS_PER_US)

size_t counter_set_size(const struct plan *plan)
{
    return sizeof(struct counter_set) + plan->descriptor_count * sizeof(struct descriptor);
}

static int open_group(struct counter_set *set, const struct plan_group *group,
                      const struct counter_target *target)
{
    struct papi_set *papi = group->through_papi ? papi_set_take() : NULL;
    if (!papi)
        return kernel_group_open(group, target, set->descriptors);
    int error = papi_set_start(papi, set->plan, group, target, set->descriptors);
    set->papi = error ? NULL : papi;
    return error;
}

static int open_groups(struct counter_set *set, const struct counter_target *target)
{
    int error = 0;
    for (size_t i = 0; i < set->plan->group_count && !error; i++)
        error = open_group(set, &set->plan->groups[i], target);
    set->failure = error ? kernel_failure(error) : NULL;
    if (error)
        counter_set_close(set);
    return error;
}

void counter_set_open(struct counter_set *set, const struct plan *plan, pid_t tid, pid_t pid)
{
    set->plan = plan;
    set->tid = tid;
    set->own_name_in_proc = tid == pid ? PROC_MAIN_THREAD : 0;
    /* A program that has given up root may usually still count in user mode. */
    set->user_mode_only = kernel_is_denial(open_groups(set, TARGET_THIS_THREAD));
    if (set->user_mode_only)
        open_groups(set, &(struct counter_target){.cpu = -1, .user_mode_only = true});
    bytes_read_for_us = plan->reads_io ? &set->own_read_bytes : NULL;
}

void counter_set_close(struct counter_set *set)
{
    if (bytes_read_for_us == &set->own_read_bytes)
        bytes_read_for_us = NULL;
    if (set->papi)
        papi_set_stop(set->papi);
    set->papi = NULL;
    for (size_t i = 0; i < set->plan->group_count; i++)
        kernel_group_close(&set->plan->groups[i], set->descriptors);
}

static void read_groups(struct counter_set *set, struct reading *reading, bool verify, bool derive)
{
    const struct plan *plan = set->plan;
    reading->failure = set->failure;
    reading->without_papi = !set->papi;
    reading->user_mode_only = set->user_mode_only;
    for (size_t i = 0; i < plan->group_count && !reading->failure; i++) {
        const struct plan_group *group = &plan->groups[i];
        int error = group->through_papi && set->papi && derive
                        ? papi_set_read(set->papi, verify, reading->slots)
                        : kernel_group_read_counts(group, set->descriptors, verify, reading->slots);
        if (error)
            reading->failure = set->failure ? set->failure : kernel_failure(error);
    }
}

void counter_set_read_events(struct counter_set *set, struct reading *reading, bool verify)
{
    read_groups(set, reading, verify, true);
}

static uint64_t switches(const struct reading *reading)
{
    return reading->slots[OS_VOLUNTARY_SWITCHES] + reading->slots[OS_INVOLUNTARY_SWITCHES];
}

static void read_run_queue(pid_t tid, struct reading *reading)
{
    if (!os_read_run_queue(tid, reading->slots))
        reading->os_failed |= OS_BIT(OS_RUN_QUEUE_NS);
}

static uint64_t off_core_ns(const struct reading *reading)
{
    return reading->slots[OS_WALL_NS] - reading->slots[OS_CPU_NS];
}

static void remember_run_queue(struct run_queue *known, const struct reading *reading)
{
    if (reading->os_failed & OS_ALL)
        *known = (struct run_queue){.switches = RUN_QUEUE_UNKNOWN};
    else
        *known = (struct run_queue){reading->slots[OS_RUN_QUEUE_NS], switches(reading),
                                    off_core_ns(reading)};
}

bool run_queue_recall(const struct run_queue *known, struct reading *reading)
{
    reading->slots[OS_RUN_QUEUE_NS] = known->ns;
    return switches(reading) == known->switches;
}

void run_queue_refresh(struct run_queue *known, const struct counter_set *set,
                       struct reading *reading)
{
    read_run_queue(set->own_name_in_proc, reading);
    remember_run_queue(known, reading);
}

/* `tid` is 0 for the caller. This read itself shows only in the next reading. */
static void read_io(const struct counter_set *set, pid_t tid, struct reading *reading)
{
    uint64_t ours = set->own_read_bytes;
    if (!os_read_io(&(struct proc_task){.tid = tid}, reading->slots))
        reading->os_failed |= OS_IO;
    reading->slots[OS_READ_BYTES] -= ours;
}

/* Real time is the outer clock at both ends, so that it is never less than CPU time. */
static void read_first_usage(struct reading *reading)
{
    uint64_t wall_ns = clock_ns(CLOCK_MONOTONIC);
    os_read_self(reading->slots);
    reading->slots[OS_WALL_NS] = wall_ns;
}

static bool has_hardly_waited(const struct run_queue *earlier, const struct reading *reading)
{
    int64_t absence_ns = (int64_t)(off_core_ns(reading) - earlier->off_core_ns);
    return earlier->off_core_ns && (uint64_t)llabs(absence_ns) < SHORT_ABSENCE_NS;
}

void counter_set_read_baseline(struct counter_set *set, struct reading *reading,
                               struct run_queue earlier)
{
    reading->os_unread = reading->os_failed = 0;
    reading->slots[OS_RUN_QUEUE_NS] = earlier.ns;
    read_first_usage(reading);
    if (has_hardly_waited(&earlier, reading)) {
        /* The earlier moment stays, so that short waits cannot add up over a chain of execs. */
        set->run_queue = earlier;
        set->run_queue.switches = switches(reading);
    } else {
        read_run_queue(set->own_name_in_proc, reading);
        read_first_usage(reading);
        remember_run_queue(&set->run_queue, reading);
    }
    read_groups(set, reading, false, false);
    if (set->papi)
        papi_set_reset(set->papi, reading->slots);
    if (set->plan->reads_io)
        read_io(set, 0, reading);
}

void counter_set_read_own(struct counter_set *set, struct reading *reading)
{
    reading->os_unread = reading->os_failed = 0;
    if (set->plan->reads_io)
        read_io(set, 0, reading);
    counter_set_read_events(set, reading, true);
    os_read_self(reading->slots);
    if (!run_queue_recall(&set->run_queue, reading))
        run_queue_refresh(&set->run_queue, set, reading);
}

void counter_set_read_other(struct counter_set *set, struct reading *reading, bool whole)
{
    counter_set_read_events(set, reading, true);
    reading->os_unread = whole ? 0 : (OS_ALL | OS_IO) & ~OS_CLOCKS;
    reading->os_failed = os_read_clocks(set->tid, reading->slots) ? 0 : OS_ALL | OS_IO;
    if (!whole || reading->os_failed)
        return;
    if (!os_read_other(set->tid, reading->slots))
        reading->os_failed = OS_ALL & ~OS_CLOCKS;
    read_run_queue(set->tid, reading);
    if (set->plan->reads_io)
        read_io(set, set->tid, reading);
}
