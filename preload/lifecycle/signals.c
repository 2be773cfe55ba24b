#include "preload/lifecycle/signals.h"

#include <errno.h>
#include <ucontext.h>

#include "preload/guard/real.h"
#include "preload/guard/signal_stack.h"
#include "preload/guard/state_lock.h"
#include "preload/lifecycle/ending.h"
#include "preload/lifecycle/features.h"
#include "preload/state/process.h"

enum { LAST_SIGNAL = 64 };

#define FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL))
/* Those that do not kill, cannot be caught, or belong to glibc. */
#define NOT_OURS                                                                             \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) | \
     SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU) | \
     SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(32) | SIGNAL_BIT(33))

static uint64_t watched;
/* What the program would see in place of our two handlers. */
static struct shown {
    int flags;
    uint64_t mask;
    void (*restorer)(void);
    _Atomic(signal_handler *) wrapped;
} * shown;
static THREAD_LOCAL bool aborting;

REAL_FUNCTION(sigaction);

bool signals_watches(int number)
{
    return number >= 1 && number <= LAST_SIGNAL && (watched & SIGNAL_BIT(number));
}

/*
 * A Go program without cgo points the thread register at data of its own, and still passes fatal
 * signals on to us. glibc's block starts with its own address, and has it again two words on.
 */
static bool has_thread_locals(void)
{
#if defined(__x86_64__)
    uintptr_t first = 0;
    uintptr_t again = 0;
    __asm__("mov %%fs:0, %0; mov %%fs:16, %1" : "=r"(first), "=r"(again));
    return first && first == again;
#else
    return true;
#endif
}

/* Returns false if a feature has taken the signal, or the process is immune to it. */
__attribute__((noinline)) static bool record_death(int number, bool immune)
{
    int saved_errno = errno;
    bool dies = !features_take_signal(number) && !immune;
    if (dies)
        ending_write_final(ENDING_SIGNAL, number);
    errno = saved_errno;
    return dies;
}

static void end_and_die(int number, siginfo_t *info, void *context)
{
    pid_t pid = (pid_t)SYSTEM_CALL(SYS_getpid);
    /* The kernel spares the first process of a container all but its own faults. */
    bool immune = pid == 1 && !((FAULTS & SIGNAL_BIT(number)) && info->si_code > 0);
    if (has_thread_locals() ? !record_death(number, immune) : immune)
        return;
    /* Sent again with its details, it strikes as we return, in the interrupted context. */
    const uint64_t default_action[4] = {0};
    SYSTEM_CALL(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
    pid_t tid = (pid_t)SYSTEM_CALL(SYS_gettid);
    if (SYSTEM_CALL(SYS_rt_tgsigqueueinfo, pid, tid, number, info) < 0)
        SYSTEM_CALL(SYS_kill, pid, number);
    uint64_t all_others = ~SIGNAL_BIT(number);
    memcpy(&((ucontext_t *)context)->uc_sigmask, &all_others, sizeof(all_others));
}

static void run_wrapped(int number, siginfo_t *info, void *context)
{
    signal_handler *handler = shown[number].wrapped;
    if (process.sandboxed) {
        handler(number, info, context);
        return;
    }
    bool doomed = number == SIGABRT && aborting;
    if (doomed)
        aborting = false;
    /* The kernel has just gone back to the default. */
    if (shown[number].flags & SA_RESETHAND)
        signals_note_change(number);
    signal_stack_run_handler(handler, number, info, context);
    /* libc's own calls of abort pass no hook, and look like a raise that the program survives. */
    if (doomed)
        ending_write_final(ENDING_SIGNAL, number);
    else if (number == SIGABRT)
        features_checkpoint();
}

/*
 * SA_RESETHAND and abort go back to the default without calling sigaction, and SA_ONSTACK would run
 * the handler on the stack that we lend.
 */
static bool needs_wrapper(int number, const struct sigaction *action)
{
    return (process.measured && (action->sa_flags & SA_ONSTACK)) ||
           (signals_watches(number) && ((action->sa_flags & SA_RESETHAND) || number == SIGABRT));
}

bool signals_concern_us(int number, const struct sigaction *action)
{
    return needs_wrapper(number, action) ||
           (signals_watches(number) &&
            (action->sa_handler == SIG_DFL || number == run.settings.signal));
}

/* Returns false, with the action put back, if it was not the default. */
static bool replace_default(int number)
{
    struct sigaction ours = {.sa_sigaction = end_and_die,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    struct sigaction old;
    sigfillset(&ours.sa_mask);
    if (REAL(sigaction)(number, &ours, &old) != 0)
        return false;
    if (old.sa_handler != SIG_DFL) {
        REAL(sigaction)(number, &old, NULL);
        return false;
    }
    /* The kernel's reset of a wrapped handler leaves the flag that we added. */
    if (!shown[number].wrapped || (old.sa_flags & ~SA_SIGINFO) != shown[number].flags)
        shown[number].flags = old.sa_flags;
    shown[number].restorer = old.sa_restorer;
    memcpy(&shown[number].mask, &old.sa_mask, sizeof(shown[number].mask));
    return true;
}

static void take_over(int number)
{
    struct sigaction action;
    if (REAL(sigaction)(number, NULL, &action) != 0 || action.sa_sigaction == end_and_die ||
        action.sa_sigaction == run_wrapped || action.sa_handler == SIG_IGN ||
        !signals_concern_us(number, &action))
        return;
    if (action.sa_handler == SIG_DFL) {
        if (signals_watches(number))
            replace_default(number);
        return;
    }
    features_note_handler(number);
    signal_stack_note_handler(number, action.sa_flags);
    if (needs_wrapper(number, &action)) {
        shown[number].wrapped = action.sa_sigaction;
        shown[number].flags = action.sa_flags;
        action.sa_sigaction = run_wrapped;
        action.sa_flags |= SA_SIGINFO;
        REAL(sigaction)(number, &action, NULL);
    }
}

void signals_note_change(int number)
{
    /* A child of vfork has actions of its own, but would write to our table. */
    if (!shown || !process_is_running())
        return;
    int saved_errno = errno;
    take_over(number);
    errno = saved_errno;
}

static void hand_back(int number)
{
    struct sigaction action;
    if (REAL(sigaction)(number, NULL, &action) != 0 ||
        (action.sa_sigaction != end_and_die && action.sa_sigaction != run_wrapped))
        return;
    signals_disguise_action(number, &action);
    REAL(sigaction)(number, &action, NULL);
}

static void watch_only(uint64_t wanted)
{
    uint64_t changed = watched ^ wanted;
    watched = wanted;
    for (int number = 1; changed && number <= LAST_SIGNAL; number++) {
        if (!(changed & SIGNAL_BIT(number)))
            continue;
        /* Real-time signals are many and nearly always at the default, so we do not ask first. */
        if (!signals_watches(number))
            hand_back(number);
        else if (number <= SIGSYS || !replace_default(number))
            take_over(number);
    }
}

void signals_watch(void)
{
    if (!shown && !(shown = arena_alloc(&run_memory, (LAST_SIGNAL + 1) * sizeof(*shown))))
        return;
    uint64_t for_samples = run.settings.signal ? SIGNAL_BIT(run.settings.signal) : 0;
    uint64_t fatal = process.self.owner.pid == 1 ? FAULTS : ~NOT_OURS;
    /* A request for a sample must not kill a program that is left out. */
    watch_only((process.measured ? fatal : 0) | for_samples);
}

void signals_stop_watching(void)
{
    watch_only(0);
}

static bool has_action(int number, void *handler)
{
    struct sigaction action;
    return signals_watches(number) && REAL(sigaction)(number, NULL, &action) == 0 &&
           (void *)action.sa_handler == handler;
}

void signals_note_abort(void)
{
    aborting = true;
    if (has_action(SIGABRT, (void *)SIG_IGN) && process.self.owner.pid != 1)
        ending_write_final(ENDING_SIGNAL, SIGABRT);
}

bool signals_would_kill_us(pid_t target, int number)
{
    pid_t pid = process.self.owner.pid;
    if ((target > 0 && target != pid) || pid == 1 || number == run.settings.signal ||
        !has_action(number, (void *)end_and_die) || !process_is_running() ||
        (target < 0 && target != -SYSTEM_CALL(SYS_getpgid, 0)))
        return false;
    uint64_t blocked = 0;
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof(blocked));
    return !(blocked & SIGNAL_BIT(number));
}

void signals_await_death(void)
{
    SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_sec = 1}, NULL);
    ending_yield_to_signal();
}

sighandler_t signals_disguise_handler(int number, sighandler_t handler)
{
    if ((void *)handler == (void *)end_and_die)
        return SIG_DFL;
    return (void *)handler == (void *)run_wrapped ? (sighandler_t)(void *)shown[number].wrapped
                                                  : handler;
}

void signals_disguise_action(int number, struct sigaction *action)
{
    if (action->sa_sigaction == end_and_die) {
        action->sa_flags = shown[number].flags;
        action->sa_restorer = shown[number].restorer;
        memcpy(&action->sa_mask, &shown[number].mask, sizeof(shown[number].mask));
    } else if (action->sa_sigaction == run_wrapped && !(shown[number].flags & SA_SIGINFO)) {
        action->sa_flags &= ~SA_SIGINFO;
    }
    action->sa_handler = signals_disguise_handler(number, action->sa_handler);
}
