/*
 * The task that the sampler runs in. It shares the program's memory and descriptors, but libc knows
 * nothing of it: it allocates nothing, and runs none of the program's code. Async-signal-safe.
 */
#ifndef THREADSTAT_TASK_H
#define THREADSTAT_TASK_H

#include <stdbool.h>
#include <stdint.h>

enum task_kind {
    /* A child process that `wait` does not see. The program has no more threads than without us. */
    TASK_CHILD,
    /* A thread, which can take the process's signals and read its threads' clocks. */
    TASK_THREAD,
};

/* Once in a program, and not in a signal handler. Returns false if memory has run out. */
bool task_prepare(void);
/* Runs `routine` until it returns, with all signals blocked. There is one task at a time. */
bool task_start(enum task_kind kind, void (*routine)(enum task_kind kind));
/* Returns once the task has gone, or false at once if there is none. */
bool task_stop(void);
/* In a forked child. */
void task_forget_parents(void);

bool task_exists(void);
bool task_is_child(void);
void task_send(int signal);
void task_wake(void);

/* These two are for the task itself. */

/* Whether it has been stopped, or the program has gone. */
bool task_must_end(void);
/* Waits for the time, or until woken. Returns whether `signal`, which may be 0, has come. */
bool task_wait(uint64_t ns, int signal);

#endif
