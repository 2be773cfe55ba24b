/* A thread of our own, which exists only if `interval`, `signal` or `delay` is set. */
#ifndef THREADSTAT_SAMPLER_H
#define THREADSTAT_SAMPLER_H

#include <stdbool.h>

#include "preload/lifecycle/features.h"

extern struct feature sampler_feature;

/* Whether there is a sampler, and its capabilities may not be the caller's. */
bool sampler_has_other_capabilities(void);
/* These bracket a call that must find no thread of ours. The second follows only on true. */
bool sampler_step_aside(void);
void sampler_come_back(void);

/* The rest is async-signal-safe. */
void sampler_send(int signal);
/* Makes the sampler ask again which signal is ours. */
void sampler_wake(void);

#endif
