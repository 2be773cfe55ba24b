#include "preload/guard/gate.h"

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
static THREAD_LOCAL enum gate_hold held;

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

void gate_nap(void)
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
static bool begin_pass(struct gate_pass *pass)
{
    *pass = (struct gate_pass){signal_mask_block(), errno, GATE_NOT_HELD};
    return held == GATE_NOT_HELD;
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

void gate_enter_shared(struct gate_pass *pass)
{
    if (!begin_pass(pass))
        return;
    unsigned seen = 0;
    if (!try_to_share(&seen)) {
        kept_out++;
        do {
            /* A garbage collector may be waiting for this thread to answer a signal. */
            signal_mask_set(pass->signal_mask);
            sleep_while_holders_are(seen);
            signal_mask_block();
        } while (!try_to_share(&seen));
        kept_out--;
    }
    held = pass->taken = GATE_SHARED;
}

void gate_enter_alone(struct gate_pass *pass)
{
    if (!begin_pass(pass))
        return;
    /* A thread that forks in a loop would otherwise be back before they have woken. */
    for (int naps = 0; kept_out && naps < TURN_NAPS; naps++)
        gate_nap();
    unsigned seen = 0;
    while ((seen = atomic_fetch_or(&holders, ALONE_BIT)) & ALONE_BIT) {
        if (!sleep_while_holders_are(seen))
            return;
    }
    held = pass->taken = GATE_ALONE;
    while ((seen = holders) != ALONE_BIT && sleep_while_holders_are(seen))
        ;
}

void gate_leave(const struct gate_pass *pass)
{
    if (pass->taken != GATE_NOT_HELD) {
        held = GATE_NOT_HELD;
        release(pass->taken == GATE_ALONE ? ALONE_BIT : 1);
    }
    errno = pass->saved_errno;
    signal_mask_set(pass->signal_mask);
}

void gate_note_progress(void)
{
    if (sleepers)
        progress++;
}

enum gate_hold gate_held(void)
{
    return held;
}

void gate_forget_others(void)
{
    holders = held == GATE_ALONE ? ALONE_BIT : held == GATE_SHARED;
    sleepers = kept_out = 0;
}
