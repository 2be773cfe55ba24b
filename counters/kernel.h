/* Opening and reading perf_event groups. All is async-signal-safe, and returns 0 or -errno. */
#ifndef THREADSTAT_KERNEL_H
#define THREADSTAT_KERNEL_H

#include "base/keeper.h"
#include "counters/plan.h"

/* Whom to count. */
struct counter_target {
    pid_t tid; /* a thread of any process, or 0 for the caller */
    int cpu;   /* only while it is on this CPU, or -1 */
    /*
     * NULL, or what each counter's attributes start as, for `inherit` and the like. A `read_format`
     * there replaces ours, and with `enable_on_exec` the group is left for the exec to start.
     */
    const struct perf_event_attr *base;
    bool user_mode_only; /* whatever the counters ask for */
};

#define TARGET_THIS_THREAD (&(const struct counter_target){.cpu = -1})

/* `leader` is -1 for a group's first counter, which opens disabled. */
int kernel_open_counter(const struct counter_spec *spec, const struct counter_target *target,
                        int leader, struct descriptor *descriptor);

/*
 * Opens and starts it. On a CPU of another kind than the group's, that gives -ENOENT. Here and
 * below, `descriptors` is the thread's whole array, and `slots` the whole reading.
 */
int kernel_group_open(const struct plan_group *group, const struct counter_target *target,
                      struct descriptor *descriptors);
void kernel_group_close(const struct plan_group *group, struct descriptor *descriptors);

/* Starts them again after the program has stopped all of its thread's counters. */
void kernel_revive(struct descriptor *descriptors, size_t count);

/*
 * Any thread may read: it always takes a system call. Inlined, since a system call wipes the CPU's
 * predictions, and each return after it is slow.
 */
static inline __attribute__((always_inline)) int
kernel_group_read_counts(const struct plan_group *group, struct descriptor *descriptors,
                         bool verify, uint64_t *slots)
{
    struct descriptor *leader = descriptors + group->first_descriptor;
    if (verify && keeper.verify(leader) < 0)
        return -EBADF;
    /* The kernel puts the number of counters first, so the slot before the group's is borrowed. */
    uint64_t *counts = slots + group->first_slot;
    uint64_t borrowed = counts[-1];
    size_t size = (1 + GROUP_FIRST_COUNT + group_opened_count(group)) * sizeof(*counts);
    /* One word further on, the time running lands in the first counter's slot. */
    long length = descriptor_read(leader, counts - 1 + group->clock_is_time, size);
    counts[-1] = borrowed;
    if (group->clock_is_time)
        counts[GROUP_ENABLED_NS] = counts[GROUP_RUNNING_NS];
    return length == (long)size ? 0 : -EBADF;
}

/* Whether it opens. Settles `exclude_guest`, on which PMUs differ. */
int kernel_try_counter(struct counter_spec *spec);
/* Whether the PMU runs them together right now: -EBUSY if they open, but others hold it. */
int kernel_try_group(const struct plan_group *group);

/*
 * How many general counters the PMU of this perf type has, or with 0 the usual one. Takes none of
 * them, so running counts are not upset.
 */
unsigned kernel_count_counters_of(uint32_t pmu);

static inline unsigned kernel_count_counters(void)
{
    return kernel_count_counters_of(0);
}

/* From now on every open fails with KERNEL_SANDBOXED, since it could kill the program. */
void kernel_stop_opening(void);
bool kernel_may_open(void);
#define KERNEL_SANDBOXED (-ECANCELED)

/* Whether the error is for want of permission. */
static inline bool kernel_is_denial(int error)
{
    return error == -EACCES || error == -EPERM;
}

/* Why a thread has no counts, for an error from its own counters. */
const char *kernel_failure(int error);

#endif
