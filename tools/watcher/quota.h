/* How long a cgroup's CPU quota has held a process back. */
#ifndef THREADSTAT_WATCHER_QUOTA_H
#define THREADSTAT_WATCHER_QUOTA_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Zero-initialise to start. */
struct quota {
    struct quota_level *levels; /* the process's cgroup, and those above it */
    size_t level_count;
};

void quota_start(struct quota *quota, pid_t pid);
/* Since the start, summed over the CPUs, for the cgroup that was held back longest. */
uint64_t quota_throttled_ns(const struct quota *quota);
void quota_release(struct quota *quota);

#endif
