/* Regions in the life of a thread and a process. All is under the state lock, and
 * async-signal-safe. */
#ifndef THREADSTAT_REGIONS_H
#define THREADSTAT_REGIONS_H

#include "preload/lifecycle/thread_line.h"

/* On a workspace, at `thread->latest` as just read. Changes nothing, so it can be taken back. */
void regions_write(const struct thread *thread, const struct thread_sink *sink);
/* By the owner, at its end. */
void regions_release(struct thread *thread);
/* When `delay` has ended, and `thread->baseline` has just been read. */
void regions_restart(const struct thread *thread);
/* In a forked child whose thread has begun. What was open in `inherited` stays so, from zero. */
void regions_become_child(struct ledger *inherited);

#endif
