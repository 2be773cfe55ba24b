/*
 * The signal stacks that we lend to threads, since a stack overflow can only be recorded from
 * another stack. Any stack of the program's own takes their place. Async-signal-safe.
 */
#ifndef THREADSTAT_SIGNAL_STACK_H
#define THREADSTAT_SIGNAL_STACK_H

#include <signal.h>

/* These bracket a thread's life. A thread gets no stack if the program could miss the memory. */
void signal_stack_lend(void);
void signal_stack_take_back(void);
/* In a forked child, before its thread is lent one. */
void signal_stack_forget_other_threads(void);

/* Turns what sigaltstack returned into what the program set. */
void signal_stack_hide(stack_t *stack);

/* The program has set a handler with these flags. */
void signal_stack_note_handler(int number, int flags);
/* From a handler of ours: calls the program's, on the stack that it would have had without us. */
typedef void signal_handler(int number, siginfo_t *info, void *context);
void signal_stack_run_handler(signal_handler *handler, int number, siginfo_t *info, void *context);

#endif
