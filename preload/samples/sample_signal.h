/*
 * Borrowing the signal that asks for a sample. It is blocked in the program's threads, so that it
 * interrupts none of their usual calls, but the program sees only its own masks. A program that
 * turns out to use the signal gets it back. Async-signal-safe.
 */
#ifndef THREADSTAT_SAMPLE_SIGNAL_H
#define THREADSTAT_SAMPLE_SIGNAL_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "preload/lifecycle/features.h"

extern struct feature sample_signal_feature;

/* The signal's number while it is ours, or else 0. */
int sample_signal(void);

/* Whether the calling thread has the signal blocked only for our sake. */
bool sample_signal_hides_block(void);

/* The program is about to take the signals of `set`, which may be NULL, without a handler. */
void sample_signal_yield_to_wait(const sigset_t *set);

/* For sigprocmask and pthread_sigmask, if the setting is on. */
typedef int mask_changer(int how, const sigset_t *set, sigset_t *old);
int sample_signal_change_mask(mask_changer *change, int how, const sigset_t *set, sigset_t *old);
#endif
