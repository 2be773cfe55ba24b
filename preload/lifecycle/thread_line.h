/* A thread's lines in the record. Call on a workspace, under the state lock. Async-signal-safe. */
#ifndef THREADSTAT_THREAD_LINE_H
#define THREADSTAT_THREAD_LINE_H

#include "preload/lifecycle/features.h"
#include "preload/state/accounts.h"
#include "preload/state/thread_pool.h"
#include "record/exit_totals.h"

/* Both use up `thread->latest`, which the caller has just read. */
void thread_line_write_last(struct thread *thread, const struct thread_sink *sink);
void thread_line_add_sample(struct text *lines, struct thread *thread);

/* Writes the finished threads that were summed to keep the record within `max_size`. */
void thread_line_write_sums(struct text *scratch);
/* Writes a line for each thread that is alive and was never counted. */
void thread_line_write_foreign(const struct thread_sink *sink);

#endif
