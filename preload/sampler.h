/* A thread of our own for `interval`, `signal` and `delay`. It exists only if one of them is set.
 */
#ifndef THREADSTAT_SAMPLER_H
#define THREADSTAT_SAMPLER_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Inside the gate, as the process starts. Adds `signal` to the mask, if given, that the caller will
 * go back to. All later threads inherit it, so the signal interrupts none of their system calls.
 */
void sampler_start(uint64_t *signal_mask);
/* By the last thread, so that the sampler does not keep the process alive. */
void sampler_stop(void);

/* The rest is async-signal-safe. */
bool sampler_is_warming_up(void);
/* Passes a signal on to the sampler, if it is the one that asks for a sample. */
bool sampler_take_signal(int number);
/* The program has a use of its own for that signal. */
void sampler_yield_signal(void);
/* Samples every thread now, when the process may be about to die behind our back. */
void sampler_write_checkpoint(void);

#endif
