#include "preload/guard/state_lock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/system.h"

enum { ALONE_BIT = 1 << 30, GLIBC_SETXID_SIGNAL = 33, TURN_NAPS = 10 };
/* Two seconds in slices, so that a stop by a debugger or by Ctrl-Z uses up only one. */
enum { PATIENCE_SLICES = 10 };
#define SLICE_NS (200 * NS_PER_MS)

static atomic_uint holders; /* ALONE_BIT, and the number of sharers */
static atomic_uint sleepers;
static atomic_uint kept_out; /* those that wait to share */
static atomic_uint progress;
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

/* Returns false if the whole wait passed and nothing moved. */
static bool sleep_while_holders_are(unsigned seen)
{
    unsigned before = progress;
    struct timespec slice = timespec_from_ns(SLICE_NS);
    int slices = 0;
    sleepers++;
    while (slices < PATIENCE_SLICES &&
           SYSTEM_CALL(SYS_futex, &holders, FUTEX_WAIT_PRIVATE, seen, &slice) == -ETIMEDOUT)
        slices++;
    sleepers--;
    return slices < PATIENCE_SLICES || progress != before || holders != seen;
}

static void release(unsigned amount)
{
    unsigned left = atomic_fetch_sub(&holders, amount) - amount;
    if (!(left & ~(unsigned)ALONE_BIT) || amount == ALONE_BIT) {
        if (sleepers)
            SYSTEM_CALL(SYS_futex, &holders, FUTEX_WAKE_PRIVATE, INT_MAX);
    }
}

/* Returns false if this thread is inside already. */
static bool begin_pass(struct lock_scope *scope)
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
    if (!begin_pass(scope))
        return;
    unsigned seen = 0;
    if (!try_to_share(&seen)) {
        kept_out++;
        do {
            /* A garbage collector may be waiting for this thread to answer a signal. */
            signal_mask_set(scope->signal_mask);
            sleep_while_holders_are(seen);
            signal_mask_block();
        } while (!try_to_share(&seen));
        kept_out--;
    }
    held = scope->taken = LOCK_SHARED;
}

void state_lock_alone(struct lock_scope *scope)
{
    if (!begin_pass(scope))
        return;
    /* A thread that forks in a loop would otherwise be back before they have woken. */
    for (int naps = 0; kept_out && naps < TURN_NAPS; naps++)
        state_lock_nap();
    unsigned seen = 0;
    while ((seen = atomic_fetch_or(&holders, ALONE_BIT)) & ALONE_BIT) {
        if (!sleep_while_holders_are(seen))
            return;
    }
    held = scope->taken = LOCK_ALONE;
    while ((seen = holders) != ALONE_BIT && sleep_while_holders_are(seen))
        ;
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
}

enum lock_hold state_lock_held(void)
{
    return held;
}

void state_lock_forget_others(void)
{
    holders = held == LOCK_ALONE ? ALONE_BIT : held == LOCK_SHARED;
    sleepers = kept_out = 0;
}
