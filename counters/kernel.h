/* perf_event groups on the calling thread. All is async-signal-safe, and returns 0 or -errno. */
#ifndef THREADSTAT_KERNEL_H
#define THREADSTAT_KERNEL_H

#include "base/keeper.h"
#include "counters/plan.h"

/* `descriptors` is the thread's whole array, and `slots` the whole reading. */
int kernel_group_open(const struct plan *plan, const struct plan_group *group,
                      struct descriptor *descriptors);
void kernel_group_close(const struct plan *plan, const struct plan_group *group,
                        struct descriptor *descriptors);

/* Starts them again after the program has stopped all of its thread's counters. */
void kernel_revive(struct descriptor *descriptors, size_t count);

/* Adds one kind of core's share, laid out as a group's slots, to what the others counted. */
void kernel_add_core_type(uint64_t *sum, const uint64_t *share, size_t counter_count);

/* The kernel puts the number of counters first, so the word before `counts` is borrowed. */
static inline __attribute__((always_inline)) bool kernel_read_leader(const struct plan_group *group,
                                                                     struct descriptor *leader,
                                                                     bool verify, uint64_t *counts)
{
    if (verify && keeper.verify(leader) < 0)
        return false;
    uint64_t borrowed = counts[-1];
    size_t size = (1 + GROUP_FIRST_COUNT + group_opened_count(group)) * sizeof(*counts);
    /* One word further on, the time running lands in the first counter's slot. */
    long length = descriptor_read(leader, counts - 1 + group->clock_is_time, size);
    counts[-1] = borrowed;
    if (group->clock_is_time)
        counts[GROUP_ENABLED_NS] = counts[GROUP_RUNNING_NS];
    return length == (long)size;
}

int kernel_add_other_core_types(const struct plan *plan, const struct plan_group *group,
                                struct descriptor *leader, bool verify, uint64_t *sum);

/*
 * Any thread may read: it always takes a system call. `verify` needs the state lock. Inlined, since
 * a system call wipes the CPU's predictions, and each return after it is slow.
 */
static inline __attribute__((always_inline)) int kernel_group_read(const struct plan *plan,
                                                                   const struct plan_group *group,
                                                                   struct descriptor *descriptors,
                                                                   bool verify, uint64_t *slots)
{
    struct descriptor *leader = descriptors + group->first_descriptor;
    uint64_t *counts = slots + group->first_slot;
    if (!kernel_read_leader(group, leader, verify, counts))
        return -EBADF;
    return group->on_each_core_type
               ? kernel_add_other_core_types(plan, group, leader, verify, counts)
               : 0;
}

/* Whether it opens. Settles `exclude_guest`, on which PMUs differ. */
int kernel_try_counter(struct counter_spec *spec);
/* Whether the PMU really runs them together: opening ignores counters that others hold. */
int kernel_try_group(const struct plan *plan, const struct plan_group *group);

/* How many general counters the PMU has. Takes none of them, so running counts are not upset. */
unsigned kernel_count_counters(void);

/* From now on every open fails with KERNEL_SANDBOXED, since it could kill the program. */
void kernel_stop_opening(void);
#define KERNEL_SANDBOXED (-ECANCELED)

/* Why a thread has no counts, for an error from its own counters. */
const char *kernel_failure(int error);

#endif
