/* A thread's life: its counters start before its routine and stop after its last destructor. */
#ifndef THREADSTAT_THREADS_H
#define THREADSTAT_THREADS_H

#include "preload/state/thread_pool.h"

/* These three are called under the state lock, as the process starts. */
bool threads_prepare(void);
/* `entry` is what the thread had used when the shim took over. `created_ns` is 0 if unknown. */
void thread_begin_main(const struct usage *entry, uint64_t created_ns);
void threads_forget_parents(void);

/* By the creator. Returns the argument for `thread_run`, or NULL to start the thread uncounted. */
struct thread *thread_create(void *(*routine)(void *), void *argument);
void thread_create_failed(struct thread *thread);
void *thread_run(void *thread);

/* Keys up to this one may have destructors, whose work belongs to the thread. */
void threads_note_key(pthread_key_t key);

/* For the calling thread. Each returns false if it was in that state already, or is not counted. */
bool thread_pause(void);
bool thread_resume(void);
/* Under the state lock, on a counted thread: work of ours that is too much to charge to it. */
void thread_do_as_overhead(void (*job)(struct thread *thread));

/* After PR_TASK_PERF_EVENTS_DISABLE, by which the program means only its own. */
void thread_revive_counters(void);

/* With the state lock alone: leaves out all that the live threads have done so far. */
void threads_restart_counts(void);

/*
 * When the program runs out of descriptors: closes our counters, or failing that our files.
 * Returns whether that freed any. Outside the state lock, and async-signal-safe.
 */
bool threads_give_way(bool files_too);

#endif
