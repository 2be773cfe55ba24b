/* The end of a program: its live threads, its exit line and its table. Async-signal-safe. */
#ifndef THREADSTAT_ENDING_H
#define THREADSTAT_ENDING_H

#include <stdbool.h>

#include "preload/guard/state_lock.h"
#include "record/format.h"

struct ending {
    enum ending_kind kind;
    int number;     /* the status or the signal */
    bool orderly;   /* through `exit`, and so not from a signal handler */
    bool continues; /* the next program of this process prints the table */
};

/* Registers for `exit` and `quick_exit`. */
void ending_watch(void);
void ending_note_quick_exit(int status);

/* Only the first call in a process does anything; the others wait for it. */
void ending_write_final(enum ending_kind kind, int number);

/* Holds the caller back if another thread has caught a signal that would have killed both. */
void ending_yield_to_signal(void);
/* Waits to die if another thread has written the ending, or is writing it. */
void ending_yield_if_ended(void);

/*
 * For an exec, which ends the program unless it fails. The state lock stays shut in between, so
 * that no thread ends twice. `ending_retract` lets the program go on after all.
 */
void ending_attempt(struct ending ending, struct lock_scope *scope);
void ending_retract(struct lock_scope *scope);

/* In a forked child. */
void ending_forget_parent(void);

#endif
