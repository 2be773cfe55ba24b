/* Writing the live threads' counts so far. Outside the state lock. */
#ifndef THREADSTAT_SAMPLES_H
#define THREADSTAT_SAMPLES_H

/* By the sampler: the threads that have run since their last sample, or all of them. */
void samples_write_busy(void);
void samples_write_all(void);

/* By any thread, when the process may be about to die behind our back. Async-signal-safe. */
void samples_write_checkpoint(void);

#endif
