/*
 * The lock around all of the shim's bookkeeping. Threads start and end while they share it. Ending
 * the process, forking, sampling and taking descriptors away need it alone, and so never meet a
 * half-made change. While it is held, signals are blocked: a handler cannot find us in the middle
 * of our own code. Async-signal-safe, and unlocking puts errno back.
 */
#ifndef THREADSTAT_STATE_LOCK_H
#define THREADSTAT_STATE_LOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/system.h"

enum lock_hold { LOCK_NOT_HELD, LOCK_SHARED, LOCK_ALONE };

struct lock_scope {
    uint64_t signal_mask;
    int saved_errno;
    enum lock_hold taken; /* LOCK_NOT_HELD if an outer scope holds it, or the wait ran out */
};

/*
 * A holder can be stuck, as when fork waits for a malloc lock that the caller's interrupted code
 * owns. So both give up when nothing has moved for two seconds, and the caller goes on without.
 */
void state_lock_shared(struct lock_scope *scope);
void state_lock_alone(struct lock_scope *scope);
/* Takes it alone if that needs only a short wait. Returns false, holding nothing, if not. */
bool state_lock_try_alone(struct lock_scope *scope);
void state_unlock(const struct lock_scope *scope);

/* Tells waiters that a long job under the state lock is still moving. */
void state_lock_note_progress(void);
/* Sleeps for about as long as another thread's few system calls take. */
void state_lock_nap(void);
/* How the calling thread holds the state lock. */
enum lock_hold state_lock_held(void);
/* In a forked child, before leaving: forgets the parent's other threads. */
void state_lock_forget_others(void);

/* As sigprocmask. Returns the old mask. */
uint64_t signal_mask_change(int how, uint64_t mask);
/* Sets the calling thread's signal mask, and returns the old one. */
uint64_t signal_mask_set(uint64_t mask);
/* Blocks what the state lock blocks, and returns the old mask. */
uint64_t signal_mask_block(void);

#endif
