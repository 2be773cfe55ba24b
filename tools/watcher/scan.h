/* Finding the processes of the tree that nobody has told us of, by listing /proc. */
#ifndef THREADSTAT_WATCHER_SCAN_H
#define THREADSTAT_WATCHER_SCAN_H

#include "tools/watcher/watch.h"

/* Zero-initialise to start. */
struct scan {
    pid_t *pids; /* of the last listing, in order */
    size_t pid_count;
    uint64_t record_offset;
};

/*
 * Adds the new children of the processes that we know. Those of a counted process are counted. The
 * others are left to the shim, unless it turns out not to be in them.
 */
void scan_run(struct scan *scan, struct watch *watch);
void scan_release(struct scan *scan);

/* Adds one that is running, with no threads yet. Returns NULL if it is not. */
struct watched_process *scan_add_process(struct watch *watch, pid_t pid);
/* Counts a process that has begun without us, and the threads and children that it starts. */
void scan_count_late(struct watched_process *process);

#endif
