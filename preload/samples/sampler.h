/* A thread of our own, which exists only if `interval`, `signal` or `delay` is set. */
#ifndef THREADSTAT_SAMPLER_H
#define THREADSTAT_SAMPLER_H

#include <stdbool.h>

/* Under the state lock, as the process starts. */
void sampler_start(void);
/* By the last thread, so that the sampler does not keep the process alive. */
void sampler_stop(void);
/* Whether there is a sampler, and its capabilities may not be the caller's. */
bool sampler_has_other_capabilities(void);
/* These bracket a call that must find no thread of ours. The second follows only on true. */
bool sampler_step_aside(void);
void sampler_come_back(void);

/* The rest is async-signal-safe. */
bool sampler_is_warming_up(void);
/* Passes a signal on to the sampler, if it is the one that asks for a sample. */
bool sampler_take_signal(int number);
/* Makes the sampler ask again which signal is ours. */
void sampler_wake(void);

#endif
