#include "preload/samples/sample_signal.h"

#include "preload/guard/state_lock.h"
#include "preload/samples/task.h"
#include "preload/state/messages.h"
#include "preload/state/process.h"

/* Whose the signal is. */
enum owner { OWNER_UNDECIDED, OWNER_SAMPLER, OWNER_PROGRAMS_HANDLER, OWNER_PROGRAMS_WAIT };

static _Atomic enum owner owner;
static THREAD_LOCAL bool hides_block;

static uint64_t signal_bit(void)
{
    return SIGNAL_BIT(run.settings.signal);
}

static bool is_ours(void)
{
    return owner == OWNER_SAMPLER && !process.sandboxed;
}

/* The threads of a program that is left out are not followed. There our handler swallows it. */
static bool wants_block(void)
{
    return is_ours() && process.measured;
}

int sample_signal(void)
{
    return is_ours() ? run.settings.signal : 0;
}

/*
 * A program that waits for the signal needs it blocked, so there our block becomes its own. So it
 * does in a sandbox, where we may make no more calls.
 */
bool sample_signal_hides_block(void)
{
    return hides_block && owner != OWNER_PROGRAMS_WAIT && !process.sandboxed;
}

static void decide_block(bool creator_hid_block, uint64_t *mask)
{
    hides_block = creator_hid_block && wants_block();
    if (creator_hid_block && !hides_block)
        *mask &= ~signal_bit();
}

/* A thread's state is whether its creator had the signal blocked only for our sake. */
static bool *creator_hid_block(const struct thread *thread)
{
    return feature_state(&sample_signal_feature, thread);
}

static void create_thread(struct thread *thread)
{
    *creator_hid_block(thread) = sample_signal_hides_block();
}

static void start_thread(struct thread *thread, uint64_t *mask)
{
    if (mask)
        decide_block(*creator_hid_block(thread), mask);
}

static void start_process(uint64_t *mask)
{
    if (!run.settings.signal)
        return;
    if (owner == OWNER_UNDECIDED)
        owner = OWNER_SAMPLER;
    /* A block that comes from another program of the run is taken for ours. */
    bool is_programs_own = !process.joined_run && (*mask & signal_bit());
    *mask |= signal_bit();
    decide_block(!is_programs_own, mask);
}

static void give_back(enum owner new_owner)
{
    if (owner > OWNER_SAMPLER)
        return;
    owner = new_owner;
    task_wake();
    struct lock_scope scope;
    state_lock_shared(&scope);
    if (process.speaks)
        messages_say("the program uses the signal chosen for samples, so it keeps it; "
                     "choose one that it does not use");
    state_unlock(&scope);
}

/* Each thread has to do this itself: no call changes another's mask. */
static void lift_block(void)
{
    if (sample_signal_hides_block())
        signal_mask_change(SIG_UNBLOCK, signal_bit());
    hides_block = false;
}

static void prepare_exec(bool keeps_shim, uint64_t *mask)
{
    /* Until the next program's shim has started, nothing else keeps a request from killing it. */
    if (keeps_shim && is_ours())
        *mask |= signal_bit();
    else if (!keeps_shim && sample_signal_hides_block())
        *mask &= ~signal_bit();
}

static void yield_to_handler(int number)
{
    if (number != run.settings.signal)
        return;
    give_back(OWNER_PROGRAMS_HANDLER);
    lift_block();
}

void sample_signal_yield_to_wait(const sigset_t *set)
{
    if (is_ours() && set && sigismember(set, run.settings.signal) && process_is_running())
        give_back(OWNER_PROGRAMS_WAIT);
}

int sample_signal_change_mask(mask_changer *change, int how, const sigset_t *set, sigset_t *old)
{
    if (!wants_block()) {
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

static bool take_signal(int number)
{
    if (number != sample_signal())
        return false;
    task_send(number);
    return true;
}

struct feature sample_signal_feature = {
    .thread_state_size = sizeof(bool),
    .start_process = start_process,
    .prepare_exec = prepare_exec,
    .create_thread = create_thread,
    .start_thread = start_thread,
    .take_signal = take_signal,
    .note_handler = yield_to_handler,
};
