/*
 * The outside collector. It runs in a thread of the command, counts the processes that the shim
 * does not, and writes their lines to the record. It never stops, traces or signals them.
 */
#ifndef THREADSTAT_WATCHER_H
#define THREADSTAT_WATCHER_H

#include <sys/resource.h>
#include <sys/types.h>

#include "tools/watcher/options.h"

#define WATCHER_VARIABLE "THREADSTAT_WATCHER"

/*
 * Call it on the thread that is about to start a command, which inherits counters from it. With
 * `counts_command` the command and all its descendants are ours, and else only what the shim
 * passes on or drops.
 */
struct watcher *watcher_prepare(const struct watch_options *options, bool counts_command);
/* The value for WATCHER_VARIABLE in the command's environment; empty if there is none. */
const char *watcher_name(const struct watcher *watcher);
/*
 * Whether its first thread needs counters of its own. The child that is about to become the command
 * then calls the second, while it shares our memory and descriptors.
 */
bool watcher_must_meet_command(const struct watcher *watcher);
void watcher_meet_command(void *watcher, uint64_t start_ns);
/* Once the command has started. The caller must have blocked the signals that it handles. */
void watcher_follow(struct watcher *watcher, pid_t pid, char *const *command, uint64_t start_ns);
/* Once it has ended, and while it is still a zombie. */
void watcher_see_command_end(struct watcher *watcher, int wait_status, const struct rusage *usage);

/* In place of the above. We get a SIGCHLD when all of the processes have ended. */
struct watcher *watcher_attach(const struct watch_options *options, const pid_t *pids,
                               size_t count);
bool watcher_has_processes(const struct watcher *watcher);

/*
 * Gives counted processes until `deadline_ns` to end, writes the last lines and frees the watcher.
 * Returns for how long a cgroup's quota throttled the run.
 */
uint64_t watcher_finish(struct watcher *watcher, uint64_t deadline_ns);

#endif
