#include "preload/guard/state_lock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/system.h"

enum { ALONE_BIT = 1 << 30, GLIBC_SETXID_SIGNAL = 33, TURN_NAPS = 10 };
#define PATIENCE_NS (2 * NS_PER_SECOND)
/* A wait is counted in slices, so that a stop by a debugger or by Ctrl-Z uses up only one. */
#define SLICE_NS (200 * NS_PER_MS)
#define BRIEF_WAIT_NS (20 * NS_PER_MS)

static atomic_uint holders; /* ALONE_BIT, and the number of sharers */
static atomic_uint sleepers;
static atomic_uint waiting_to_share;
static atomic_uint progress;
static atomic_bool stuck; /* a waiter has given up, and nothing has moved since */
static THREAD_LOCAL enum lock_hold held;

uint64_t signal_mask_change(int how, uint64_t mask)
{
    uint64_t old = 0;
    SYSTEM_CALL(SYS_rt_sigprocmask, how, &mask, &old, sizeof(mask));
    return old;
}

uint64_t signal_mask_set(uint64_t mask)
{
    return signal_mask_change(SIG_SETMASK, mask);
}

uint64_t signal_mask_block(void)
{
    /* A sandbox answers our system calls in its SIGSYS handler; setuid waits for every thread. */
    return signal_mask_change(SIG_BLOCK, ~(SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(GLIBC_SETXID_SIGNAL)));
}

void state_lock_nap(void)
{
    SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = 20000}, NULL);
}

/*
 * Sleeps until the holders change or make progress, and returns false if they do neither for too
 * long. One waiter's finding spares the others their wait.
 */
static bool sleep_while_holders_are(unsigned seen)
{
    unsigned before = progress;
    struct timespec slice = timespec_from_ns(SLICE_NS);
    uint64_t waited_ns = 0;
    bool moved = false;
    sleepers++;
    while (!(moved = holders != seen || progress != before) && !stuck) {
        uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
        SYSTEM_CALL(SYS_futex, &holders, FUTEX_WAIT_PRIVATE, seen, &slice);
        uint64_t slept_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
        waited_ns += slept_ns < SLICE_NS ? slept_ns : SLICE_NS;
        if (waited_ns >= PATIENCE_NS && holders == seen && progress == before)
            stuck = true;
    }
    sleepers--;
    return moved;
}

/* A garbage collector may have stopped the holder by a signal, and now be waiting for us. */
static bool sleep_with_signals_open(const struct lock_scope *scope, unsigned seen)
{
    signal_mask_set(scope->signal_mask);
    bool moved = sleep_while_holders_are(seen);
    signal_mask_block();
    return moved;
}

static void release(unsigned amount)
{
    state_lock_note_progress();
    unsigned left = atomic_fetch_sub(&holders, amount) - amount;
    bool unblocks = amount == ALONE_BIT || left == ALONE_BIT;
    if (unblocks && sleepers)
        SYSTEM_CALL(SYS_futex, &holders, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* Returns false if this thread holds the lock already. */
static bool open_scope(struct lock_scope *scope)
{
    *scope = (struct lock_scope){signal_mask_block(), errno, LOCK_NOT_HELD};
    return held == LOCK_NOT_HELD;
}

static bool try_to_share(unsigned *seen)
{
    *seen = holders;
    while (!(*seen & ALONE_BIT)) {
        if (atomic_compare_exchange_weak(&holders, seen, *seen + 1))
            return true;
    }
    return false;
}

void state_lock_shared(struct lock_scope *scope)
{
    if (!open_scope(scope))
        return;
    unsigned seen = 0;
    bool taken = try_to_share(&seen);
    if (!taken) {
        waiting_to_share++;
        while (!taken && sleep_with_signals_open(scope, seen))
            taken = try_to_share(&seen);
        waiting_to_share--;
    }
    if (taken)
        held = scope->taken = LOCK_SHARED;
}

void state_lock_alone(struct lock_scope *scope)
{
    if (!open_scope(scope))
        return;
    /* A thread that forks in a loop would otherwise be back before they have woken. */
    for (int naps = 0; waiting_to_share && naps < TURN_NAPS; naps++)
        state_lock_nap();
    unsigned seen = 0;
    while ((seen = atomic_fetch_or(&holders, ALONE_BIT)) & ALONE_BIT) {
        if (!sleep_with_signals_open(scope, seen))
            return;
    }
    held = scope->taken = LOCK_ALONE;
    while ((seen = holders) != ALONE_BIT && sleep_while_holders_are(seen))
        ;
}

static void sleep_briefly_while_holders_are(unsigned seen)
{
    struct timespec longest = timespec_from_ns(BRIEF_WAIT_NS);
    sleepers++;
    SYSTEM_CALL(SYS_futex, &holders, FUTEX_WAIT_PRIVATE, seen, &longest);
    sleepers--;
}

bool state_lock_try_alone(struct lock_scope *scope)
{
    /* Those who waited through the caller's last turn come first. */
    if (sleepers)
        state_lock_nap();
    if (open_scope(scope)) {
        unsigned seen = atomic_fetch_or(&holders, ALONE_BIT);
        if (!(seen & ALONE_BIT))
            held = scope->taken = LOCK_ALONE;
        if (seen)
            sleep_briefly_while_holders_are(seen | ALONE_BIT);
        if (held == LOCK_ALONE && holders == ALONE_BIT)
            return true;
    }
    state_unlock(scope);
    return false;
}

void state_unlock(const struct lock_scope *scope)
{
    if (scope->taken != LOCK_NOT_HELD) {
        held = LOCK_NOT_HELD;
        release(scope->taken == LOCK_ALONE ? ALONE_BIT : 1);
    }
    errno = scope->saved_errno;
    signal_mask_set(scope->signal_mask);
}

void state_lock_note_progress(void)
{
    if (sleepers)
        progress++;
    if (stuck)
        stuck = false;
}

enum lock_hold state_lock_held(void)
{
    return held;
}

void state_lock_forget_others(void)
{
    holders = held == LOCK_ALONE ? ALONE_BIT : held == LOCK_SHARED;
    sleepers = waiting_to_share = 0;
    stuck = false;
}
