/* Writing the live threads' counts so far. Outside the state lock. */
#ifndef THREADSTAT_SAMPLES_H
#define THREADSTAT_SAMPLES_H

#include "preload/lifecycle/features.h"

extern struct feature samples_feature;

/* By the sampler: the threads that have run since their last sample, or all of them. */
void samples_write_busy(void);
void samples_write_all(void);

#endif
