/*
 * Which tids are those of counted threads, so that the others can be found in /proc. Lock-free and
 * async-signal-safe.
 */
#ifndef THREADSTAT_KNOWN_THREADS_H
#define THREADSTAT_KNOWN_THREADS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

void known_threads_add(pid_t tid);
/* The thread has its last line, but stays in /proc for a moment. Then its tid may be reused. */
void known_threads_remove(pid_t tid, uint64_t now_ns);
void known_threads_clear(void);

/* Whether it was added and not removed. */
bool known_threads_has(pid_t tid);
/* Whether the thread in /proc that began at `start_ns` is one that was removed. */
bool known_threads_had(pid_t tid, uint64_t start_ns);

#endif
