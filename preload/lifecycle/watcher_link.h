/*
 * Passing a program that the shim cannot count to the watcher in `threadstat run`. The watcher then
 * counts its descendants too, so the caller takes the shim out of its LD_PRELOAD. All is
 * async-signal-safe, and safe in a child of vfork.
 */
#ifndef THREADSTAT_WATCHER_LINK_H
#define THREADSTAT_WATCHER_LINK_H

#include <stdbool.h>
#include <sys/types.h>

bool watcher_link_is_possible(void);

/*
 * Just before an exec. `continues_process` says that this process has lines in the record. Returns
 * a close-on-exec socket once the watcher's counters are ready, or else -1.
 */
int watcher_link_begin(bool continues_process);
/* After that exec has failed. Closes the socket. */
void watcher_link_cancel(int socket);

/* After posix_spawn. Returns whether the watcher was told. */
bool watcher_link_spawned(pid_t child);

#endif
