/* The memory of live threads. A slot is reused but never freed, so it is safe to walk them all. */
#ifndef THREADSTAT_THREAD_POOL_H
#define THREADSTAT_THREAD_POOL_H

#include "preload/state/thread.h"

/* Before the first thread: how many bytes each one keeps for the features. */
void thread_pool_prepare(const struct plan *plan, size_t feature_states_size);

/* A fresh thread with its memory attached, or NULL. */
struct thread *thread_pool_take(void);
void thread_pool_give_back(struct thread *thread);

/* These belong to the slot, so they may be used on a thread that has just ended. */
void thread_lock(struct thread *thread);
void thread_unlock(struct thread *thread);
bool thread_is_live(const struct thread *thread);
void thread_set_live(struct thread *thread, bool live);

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
 * other memory is abandoned: writing to it would only copy the pages.
 */
void thread_pool_start_afresh(struct thread *own);

#endif
