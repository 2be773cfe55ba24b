/* A counted thread, as data. Its memory comes from the pool, and starts as zeros. */
#ifndef THREADSTAT_THREAD_H
#define THREADSTAT_THREAD_H

#include <pthread.h>

#include "base/system.h"
#include "counters/counter_set.h"
#include "preload/state/modules.h"

/* Once it is live, it changes only under the state lock. Another thread needs that lock alone. */
struct thread {
    void *(*routine)(void *);
    void *argument;
    struct code_place place;
    pid_t creator;
    pid_t tid;
    uint64_t created_ns;
    char name[THREAD_NAME_SIZE]; /* as last seen */
    unsigned destructor_rounds;
    bool has_samples; /* in the record, so that it needs a last line of its own */
    bool has_left;    /* but is kept live for exit handlers; `paused_at` holds its last reading */

    struct usage entered;      /* when the shim began to set the thread up */
    struct usage began;        /* the baseline as first read */
    struct reading *baseline;  /* moves on by whatever is left out */
    struct reading *paused_at; /* meaningful while `paused` */
    struct reading *latest;
    bool paused;

    struct counter_set *counters;
    char *feature_states; /* see `feature_state` */
};

/* The calling thread, or NULL if it is not counted. */
extern THREAD_LOCAL struct thread *this_thread;

#endif
