/*
 * The kernel gives a new descriptor the lowest free number, which the program may count on getting.
 * We borrow such a number only to move or read the descriptor, and the program's calls wait while
 * we do. Every wait is bounded. All is async-signal-safe and leaves errno alone.
 */
#ifndef THREADSTAT_NUMBERS_H
#define THREADSTAT_NUMBERS_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* Under the state lock, these bracket the time for which we hold a low number. They nest. */
void descriptors_borrow_begin(void);
void descriptors_borrow_end(void);
/* The first number that is too high to open. Asked of the kernel once in a bracket. */
int numbers_limit(void);
/* False in a child of vfork or of a raw clone, which has a table of its own. */
bool descriptors_share_table(void);
/* Whether another thread may hold one now. */
bool numbers_are_borrowed(void);

enum claim_kind {
    CLAIM_LOWEST, /* open and its kin, which should get the number that they would without us */
    CLAIM_CHOSEN, /* dup2, after which we would read and close a file of the program's */
};

/* These bracket a call of the program's, during which we borrow nothing. */
uint32_t numbers_claim(enum claim_kind kind);
void numbers_release(enum claim_kind kind, uint32_t ticket);

/*
 * For when the program has taken every number: runs `job` in a short-lived thread that has made
 * room in its own copy of the table. Under the state lock. The job shares the caller's
 * thread-locals.
 */
void numbers_run_with_room(void (*job)(void *), void *argument, char *stack_end);
#define ROOMY_THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK)

/* In a forked child. */
void numbers_forget_other_threads(void);

/* Every wait for descriptors is for a few system calls of another thread. */
enum { LONG_WAIT_NAPS = 10000 };

#endif
