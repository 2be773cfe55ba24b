/* The memory of live threads. A slot is reused but never freed, so it is safe to walk them all. */
#ifndef THREADSTAT_THREAD_POOL_H
#define THREADSTAT_THREAD_POOL_H

#include "preload/state/thread.h"

/* Before the first thread: how many bytes each one keeps for the features. */
void thread_pool_prepare(const struct plan *plan, size_t feature_states_size);

/* A fresh thread with its memory attached, or NULL. */
struct thread *thread_pool_take(void);
void thread_pool_give_back(struct thread *thread);

/* Only a live thread is found by the walk below. */
void thread_set_live(struct thread *thread, bool live);

/* Zero-initialise to start. */
struct thread_cursor {
    struct thread_chunk *chunk;
    size_t index;
    bool started;
};

/* The next live thread, or NULL. With the state lock alone. Async-signal-safe. */
struct thread *thread_pool_next(struct thread_cursor *cursor);

/*
 * In a forked child. If `own`, the caller's slot or NULL, was the only one, it serves again. Any
 * other memory is abandoned: writing to it would only copy the pages.
 */
void thread_pool_start_afresh(struct thread *own);

#endif
