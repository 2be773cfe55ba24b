#include "preload/guard/real.h"
#include "preload/guard/signal_stack.h"
#include "preload/hooks/descriptor_hooks.h"
#include "preload/lifecycle/signals.h"
#include "preload/lifecycle/start.h"
#include "preload/samples/sample_signal.h"
#include "preload/state/process.h"

REAL_FUNCTION(sigaction);
REAL_FUNCTION(sigaltstack);
REAL_FUNCTION(signalfd);
REAL_FUNCTION(kill);
REAL_FUNCTION(abort);

HOOK(int, sigaction, int number, const struct sigaction *action, struct sigaction *old)
{
    /* Decided first: the two may be the same structure. */
    bool concerns_us = action && signals_concern_us(number, action);
    /* A jump saves a return, which is slow after a system call. */
    if (!concerns_us && !old)
        return NEXT(sigaction)(number, action, old);
    int result = NEXT(sigaction)(number, action, old);
    if (result == 0 && old)
        signals_disguise_action(number, old);
    if (result == 0 && concerns_us)
        signals_note_change(number);
    return result;
}

#define SIGNAL_HOOK(name)                                                                 \
    REAL_FUNCTION(name);                                                                  \
    HOOK(sighandler_t, name, int number, sighandler_t handler)                            \
    {                                                                                     \
        sighandler_t old = signals_disguise_handler(number, NEXT(name)(number, handler)); \
        if (old != SIG_ERR && signals_watches(number))                                    \
            signals_note_change(number);                                                  \
        return old;                                                                       \
    }

SIGNAL_HOOK(signal)
SIGNAL_HOOK(bsd_signal)
SIGNAL_HOOK(ssignal)
SIGNAL_HOOK(sysv_signal)
SIGNAL_HOOK(__sysv_signal)
SIGNAL_HOOK(sigset)

#define MASK_HOOK(name)                                              \
    REAL_FUNCTION(name);                                             \
    HOOK(int, name, int how, const sigset_t *set, sigset_t *old)     \
    {                                                                \
        if (!run.settings.signal)                                    \
            return NEXT(name)(how, set, old);                        \
        return sample_signal_change_mask(NEXT(name), how, set, old); \
    }

MASK_HOOK(sigprocmask)
MASK_HOOK(pthread_sigmask)

#define WAIT_HOOK(name)                                    \
    REAL_FUNCTION(name);                                   \
    HOOK(int, name, const sigset_t *set, void *b, void *c) \
    {                                                      \
        sample_signal_yield_to_wait(set);                  \
        return NEXT(name)(set, b, c);                      \
    }

WAIT_HOOK(sigwait)
WAIT_HOOK(sigwaitinfo)
WAIT_HOOK(sigtimedwait)

HOOK(int, signalfd, int fd, const sigset_t *set, int flags)
{
    process_start();
    sample_signal_yield_to_wait(set);
    return (int)open_for_program(OPENS_NUMBER, REAL_POINTER(signalfd),
                                 (long[6]){fd, (long)set, flags});
}

HOOK(int, sigaltstack, const stack_t *stack, stack_t *old)
{
    int result = NEXT(sigaltstack)(stack, old);
    if (result == 0 && old)
        signal_stack_hide(old);
    return result;
}

HOOK(int, kill, pid_t target, int number)
{
    bool fatal = signals_would_kill_us(target, number);
    int result = NEXT(kill)(target, number);
    if (result == 0 && fatal)
        signals_await_death();
    return result;
}

HOOK(void, abort, void)
{
    signals_note_abort();
    NEXT(abort)();
}
