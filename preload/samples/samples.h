/* Writing the live threads' counts so far. Async-signal-safe. */
#ifndef THREADSTAT_SAMPLES_H
#define THREADSTAT_SAMPLES_H

#include "preload/lifecycle/features.h"
#include "preload/state/thread_pool.h"

extern struct feature samples_feature;

/* One visit to the threads. It is made in batches, so that they can start and end meanwhile. */
struct sample_pass {
    /* Reading a thread costs microseconds, so idle ones are read only if one of them has run. */
    enum { SWEEP_ALL, SWEEP_BUSY, SWEEP_IDLE } sweep;
    struct thread_cursor cursor;
    uint64_t start_ns;
    uint64_t process_cpu_ns; /* at the start */
    size_t whole_reads;      /* how many more threads get all their OS columns */
    bool some_must_wait;     /* for a later pass to get theirs */
    size_t written;
};

/* Of the threads that have run since their last sample. */
struct sample_pass samples_of_busy_threads(void);
struct sample_pass samples_of_all_threads(void);
/* With the state lock alone. Returns whether the pass has more to do. */
bool samples_write_batch(struct sample_pass *pass);

#endif
