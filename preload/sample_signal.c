#include "preload/sample_signal.h"

#include "preload/guard/gate.h"
#include "preload/messages.h"
#include "preload/process.h"
#include "preload/sampler.h"
#include "preload/sandbox.h"

enum loan { LOAN_NOT_BEGUN, LOAN_RUNNING, LOAN_ENDED_BY_HANDLER, LOAN_ENDED_BY_WAIT };

static _Atomic enum loan loan;
static THREAD_LOCAL bool hides_block;

static uint64_t signal_bit(void)
{
    return SIGNAL_BIT(run.settings.signal);
}

static bool is_running(void)
{
    return loan == LOAN_RUNNING && !sandbox_has_shut_us_out();
}

int sample_signal(void)
{
    return is_running() ? run.settings.signal : 0;
}

/*
 * A program that waits for the signal needs it blocked, so there our block becomes its own. So it
 * does in a sandbox, where we may make no more calls.
 */
bool sample_signal_hides_block(void)
{
    return hides_block && loan != LOAN_ENDED_BY_WAIT && !sandbox_has_shut_us_out();
}

void sample_signal_start_thread(bool creator_hid_block, uint64_t *mask)
{
    hides_block = creator_hid_block && is_running();
    if (creator_hid_block && !hides_block)
        *mask &= ~signal_bit();
}

void sample_signal_start_program(bool joined_run, uint64_t *mask)
{
    if (!run.settings.signal)
        return;
    if (loan == LOAN_NOT_BEGUN)
        loan = LOAN_RUNNING;
    /* A block that comes from another program of the run is taken for ours. */
    bool is_programs_own = !joined_run && (*mask & signal_bit());
    *mask |= signal_bit();
    sample_signal_start_thread(!is_programs_own, mask);
}

static void yield(enum loan how)
{
    if (loan > LOAN_RUNNING)
        return;
    loan = how;
    sampler_wake();
    struct gate_pass gate;
    gate_enter_shared(&gate);
    if (process.speaks)
        messages_say("the program uses the signal chosen for samples, so it keeps it; "
                     "choose another, such as RTMIN+5");
    gate_leave(&gate);
}

void sample_signal_set_block(bool blocked)
{
    uint64_t bit = sample_signal_hides_block() ? signal_bit() : 0;
    if (bit)
        SYSTEM_CALL(SYS_rt_sigprocmask, blocked ? SIG_BLOCK : SIG_UNBLOCK, &bit, NULL, sizeof(bit));
}

/* Each thread has to do this itself: no call changes another's mask. */
static void lift_block(void)
{
    sample_signal_set_block(false);
    hides_block = false;
}

void sample_signal_yield_to_handler(void)
{
    yield(LOAN_ENDED_BY_HANDLER);
    lift_block();
}

void sample_signal_yield_to_wait(const sigset_t *set)
{
    if (is_running() && set && sigismember(set, run.settings.signal) && process_is_running())
        yield(LOAN_ENDED_BY_WAIT);
}

int sample_signal_change_mask(mask_changer *change, int how, const sigset_t *set, sigset_t *old)
{
    if (!is_running()) {
        lift_block();
        return change(how, set, old);
    }
    int number = run.settings.signal;
    bool was_hidden = hides_block;
    bool named = set && sigismember(set, number);
    sigset_t kept_blocked;
    if (set) {
        kept_blocked = *set;
        (how == SIG_UNBLOCK ? sigdelset : sigaddset)(&kept_blocked, number);
    }
    /* A thread that we did not see start may not have it blocked yet. */
    bool decides = set && (named || how == SIG_SETMASK);
    int result = change(how, decides ? &kept_blocked : set, old);
    if (result == 0 && decides)
        hides_block = !named || how == SIG_UNBLOCK;
    if (result == 0 && old && was_hidden)
        sigdelset(old, number);
    return result;
}
