/* The memory of live threads. A slot is reused but never freed, so it is safe to walk them all. */
#ifndef THREADSTAT_THREAD_POOL_H
#define THREADSTAT_THREAD_POOL_H

#include <pthread.h>

#include "counters/counter_set.h"
#include "preload/state/modules.h"

enum { SIGNAL_STACK_SIZE = 128 * 1024 };

struct thread {
    /* Changes, like the readings, only under the state lock: alone, or shared and with the lock. */
    atomic_bool live;
    pthread_mutex_t lock;

    void *(*routine)(void *);
    void *argument;
    struct code_place place;
    pid_t creator;
    pid_t tid;
    uint64_t created_ns;
    bool creator_hid_block;
    unsigned destructor_rounds;
    bool has_left; /* but is kept live for exit handlers; `paused_at` holds its last reading */
    struct ledger *ledger;       /* NULL until it uses regions or the API */
    char name[THREAD_NAME_SIZE]; /* as last seen */

    struct usage entered;      /* when the shim began to set the thread up */
    struct usage began;        /* the baseline as first read */
    struct reading *baseline;  /* moves on by whatever is left out */
    struct reading *paused_at; /* meaningful while `paused` */
    struct reading *latest;
    bool paused;
    uint64_t sampled_cpu_ns;
    uint64_t sampled_whole_ns; /* when all its OS columns were last read */
    bool sampled_partly;
    struct counter_set *counters;

    char *signal_stack;
    struct thread *next_free;
};

/* A fresh thread with its memory attached, or NULL. */
struct thread *thread_pool_take(const struct plan *plan);
void thread_pool_give_back(struct thread *thread);

/* Zero-initialise to start. */
struct thread_cursor {
    struct thread_chunk *chunk;
    size_t index;
    bool started;
};

/* The next live thread, or NULL. Async-signal-safe. */
struct thread *thread_pool_next(struct thread_cursor *cursor);

/*
 * In a forked child. If `own`, the caller's slot or NULL, was the only one, it serves again. Any
 * other memory is abandoned but stays, as a signal stack may lie in it.
 */
void thread_pool_start_afresh(struct thread *own);

#endif
