/*
 * The gate around all of the shim's bookkeeping. Threads start, end and are sampled under its
 * shared side. Ending the process, forking and taking descriptors away need it alone, and so never
 * meet a half-made change. Inside, signals are blocked: a handler cannot find us in the middle of
 * our own code. Async-signal-safe, and errno is as before on leaving.
 */
#ifndef THREADSTAT_GATE_H
#define THREADSTAT_GATE_H

#include <stdbool.h>
#include <stdint.h>

enum gate_hold { GATE_NOT_HELD, GATE_SHARED, GATE_ALONE };

struct gate_pass {
    uint64_t signal_mask;
    int saved_errno;
    enum gate_hold taken; /* GATE_NOT_HELD if an outer pass holds it, or the wait was given up */
};

void gate_enter_shared(struct gate_pass *pass);
/*
 * A holder can be stuck behind a lock that the caller's interrupted code owns, such as malloc's. So
 * this gives up when nothing has moved for a while, and the caller goes on as well as it can.
 */
void gate_enter_alone(struct gate_pass *pass);
void gate_leave(const struct gate_pass *pass);

/* Tells waiters that a long job inside the gate is still moving. */
void gate_note_progress(void);
/* Sleeps for about as long as another thread's few system calls take. */
void gate_nap(void);
/* How the calling thread holds the gate. */
enum gate_hold gate_held(void);
/* In a forked child, before leaving: forgets the parent's other threads. */
void gate_forget_others(void);

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* As sigprocmask. Returns the old mask. */
uint64_t signal_mask_change(int how, uint64_t mask);
/* Sets the calling thread's signal mask, and returns the old one. */
uint64_t signal_mask_set(uint64_t mask);
/* Blocks what the gate blocks, and returns the old mask. */
uint64_t signal_mask_block(void);

#endif
