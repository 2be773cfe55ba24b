/*
 * Blocked time that the polls cannot see. While the watcher is on a thread's core, that thread
 * wakes but cannot go on to its next wait, so polls miss the last tens of microseconds of each
 * wait. Without this account, a thread's long waits would get the time of its short ones.
 */
#ifndef THREADSTAT_MISSED_WAITS_H
#define THREADSTAT_MISSED_WAITS_H

#include "counters/proc.h"

/* One thread's polls since a reading of its exact times. Starts zeroed. */
struct missed_waits {
    uint64_t since_ns; /* 0 before the first reading */
    struct proc_schedule schedule;
    size_t poll_count, running_count;
    uint64_t all_weight, blocked_weight;
};

/* Returns whether a check is due. It never is for an idle thread. */
bool missed_waits_count_poll(struct missed_waits *missed, bool is_blocked, uint64_t weight);
/* The weight that polls missed and no earlier check gave, or 0 while chance could explain it. */
uint64_t missed_waits_check(struct missed_waits *missed, const struct proc_schedule *schedule,
                            uint64_t now_ns);

#endif
