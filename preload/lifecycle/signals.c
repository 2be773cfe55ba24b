#include "preload/lifecycle/signals.h"

#include <errno.h>
#include <ucontext.h>

#include "preload/guard/real.h"
#include "preload/guard/state_lock.h"
#include "preload/lifecycle/ending.h"
#include "preload/lifecycle/features.h"
#include "preload/state/process.h"
#include "preload/state/thread_pool.h"

enum { LAST_SIGNAL = 64 };

#define FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL))
/* Those that do not kill, cannot be caught, or belong to glibc. */
#define NOT_OURS                                                                             \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) | \
     SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU) | \
     SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(32) | SIGNAL_BIT(33))

typedef void full_handler(int, siginfo_t *, void *);

static uint64_t watched;
/* What the program would see in place of our two handlers. */
static struct shown {
    int flags;
    uint64_t mask;
    void (*restorer)(void);
    _Atomic(full_handler *) wrapped;
} * shown;
static THREAD_LOCAL const char *lent_stack;
static THREAD_LOCAL bool aborting;

REAL_FUNCTION(sigaction);

bool signals_watches(int number)
{
    return number >= 1 && number <= LAST_SIGNAL && (watched & SIGNAL_BIT(number));
}

static void end_and_die(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    pid_t pid = (pid_t)SYSTEM_CALL(SYS_getpid);
    /* The kernel spares the first process of a container all but its own faults. */
    bool is_fault = (FAULTS & SIGNAL_BIT(number)) && info->si_code > 0;
    if (!features_take_signal(number) && (pid != 1 || is_fault)) {
        ending_write_final(ENDING_SIGNAL, number);
        /* Sent again with its details, it strikes as we return, in the interrupted context. */
        REAL(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        pid_t tid = (pid_t)SYSTEM_CALL(SYS_gettid);
        if (SYSTEM_CALL(SYS_rt_tgsigqueueinfo, pid, tid, number, info) < 0)
            SYSTEM_CALL(SYS_kill, pid, number);
        uint64_t all_others = ~SIGNAL_BIT(number);
        memcpy(&((ucontext_t *)context)->uc_sigmask, &all_others, sizeof(all_others));
    }
    errno = saved_errno;
}

/* The kernel, for SA_RESETHAND, and abort go back to the default without calling sigaction. */
static void run_wrapped(int number, siginfo_t *info, void *context)
{
    full_handler *handler = shown[number].wrapped;
    bool doomed = number == SIGABRT && aborting;
    if (doomed)
        aborting = false;
    signals_note_change(number);
    handler(number, info, context);
    /* libc's own calls of abort pass no hook, and look like a raise that the program survives. */
    if (doomed)
        ending_write_final(ENDING_SIGNAL, number);
    else if (number == SIGABRT)
        features_checkpoint();
}

bool signals_concern_us(int number, const struct sigaction *action)
{
    return signals_watches(number) &&
           (action->sa_handler == SIG_DFL || (action->sa_flags & SA_RESETHAND) ||
            number == SIGABRT || number == run.settings.signal);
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
        replace_default(number);
        return;
    }
    features_note_handler(number);
    if ((action.sa_flags & SA_RESETHAND) || number == SIGABRT) {
        shown[number].wrapped = action.sa_sigaction;
        action.sa_sigaction = run_wrapped;
        REAL(sigaction)(number, &action, NULL);
    }
}

void signals_note_change(int number)
{
    /* A child of vfork has actions of its own, but would write to our table. */
    if (!signals_watches(number) || !process_is_running())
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
    }
    action->sa_handler = signals_disguise_handler(number, action->sa_handler);
}

void signals_lend_stack(char *stack)
{
    stack_t ours = {.ss_size = SIGNAL_STACK_SIZE};
    ours.ss_sp = stack;
    stack_t old = {0};
    if (SYSTEM_CALL(SYS_sigaltstack, &ours, &old) < 0)
        return;
    if ((old.ss_flags & SS_DISABLE) || old.ss_sp == lent_stack)
        lent_stack = stack;
    else
        SYSTEM_CALL(SYS_sigaltstack, &old, NULL);
}

void signals_take_back_stack(const char *stack)
{
    stack_t old = {0};
    if (SYSTEM_CALL(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, &old) == 0 &&
        !(old.ss_flags & SS_DISABLE) && old.ss_sp != stack)
        SYSTEM_CALL(SYS_sigaltstack, &old, NULL);
}

void signals_disguise_stack(stack_t *stack)
{
    if (lent_stack && stack->ss_sp == lent_stack)
        *stack = (stack_t){.ss_flags = SS_DISABLE};
}
