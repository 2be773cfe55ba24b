#include "preload/lifecycle/forks.h"

#include <errno.h>

#include "base/system.h"
#include "counters/components.h"
#include "preload/guard/descriptors.h"
#include "preload/guard/real.h"
#include "preload/guard/signal_stack.h"
#include "preload/guard/state_lock.h"
#include "preload/guard/workspace.h"
#include "preload/lifecycle/ending.h"
#include "preload/lifecycle/features.h"
#include "preload/lifecycle/process_line.h"
#include "preload/lifecycle/run_setup.h"
#include "preload/lifecycle/signals.h"
#include "preload/lifecycle/threads.h"
#include "preload/state/accounts.h"
#include "preload/state/messages.h"
#include "preload/state/process.h"
#include "preload/state/warnings.h"

static THREAD_LOCAL struct {
    bool followed;
    unsigned depth; /* above 1 if a signal handler forks in the middle of a fork */
    bool for_daemon;
    uint64_t start_ns;
    struct lock_scope scope;
} forking;

REAL_FUNCTION(__register_atfork);

void forks_watch(void)
{
    static atomic_bool registered;
    int (*register_atfork)(void (*)(void), void (*)(void), void (*)(void), void *) =
        REAL_POINTER(__register_atfork);
    if (!atomic_exchange(&registered, true))
        register_atfork(forks_prepare, forks_resume_parent, forks_resume_child, NULL);
}

void forks_prepare(void)
{
    if (forking.depth++)
        return;
    /* Under the state lock it is our own start-up, or PAPI, that forks. */
    forking.followed = !process.sandboxed && state_lock_held() == LOCK_NOT_HELD &&
                       process.phase >= PHASE_RUNNING &&
                       process.self.owner.pid == SYSTEM_CALL(SYS_getpid) && run.plan_entry;
    if (!forking.followed)
        return;
    state_lock_alone(&forking.scope);
    forking.start_ns = clock_ns(CLOCK_MONOTONIC);
    /*
     * glibc takes malloc's locks next. A garbage collector may have stopped their owner by a
     * signal, and restarts it only once this thread has answered one too.
     */
    signal_mask_set(forking.scope.signal_mask);
    errno = 0; /* our handler is the first to run afterwards, and sees whether the fork failed */
}

/* Returns whether this fork holds the state lock. If so, signals are blocked again. */
static bool resume(void)
{
    bool holds_lock = forking.depth == 1 && forking.followed;
    if (holds_lock)
        signal_mask_block();
    forking.depth--;
    return holds_lock;
}

/* The state lock would put back an errno from before the fork. */
static void leave(int fork_errno)
{
    if (fork_errno)
        forking.scope.saved_errno = fork_errno;
    state_unlock(&forking.scope);
}

void forks_resume_parent(void)
{
    if (!resume())
        return;
    int fork_errno = errno;
    leave(fork_errno);
    if (forking.for_daemon && !fork_errno)
        ending_write_final(ENDING_EXIT, 0);
}

/* Makes the child a process of its own, which starts from zero. */
static void become_child(void)
{
    struct usage entry = {0};
    accounts_open();
    os_read_self(entry.of);
    process_begin(entry.of[OS_WALL_NS]);
    bool same_clock = run_follow_clock();
    process.phase = PHASE_RUNNING;
    messages_let_go();
    if (process.measured)
        threads_forget_parents();
    components_forget();
    plan_inherit(&run.plan, run.settings.engine == ENGINE_PAPI);
    if (!process.measured)
        return;
    workspace_run(process_line_write, NULL);
    warnings_forget();
    thread_begin_main(&entry, same_clock ? forking.start_ns : 0);
    features_become_child();
}

void forks_resume_child(void)
{
    if (!resume())
        return;
    int fork_errno = errno;
    state_lock_forget_others();
    descriptors_forget_other_threads();
    signal_stack_forget_other_threads();
    ending_forget_parent();
    become_child();
    if (!process_has_tsan())
        signals_watch();
    leave(fork_errno);
}

void forks_daemon_begin(void)
{
    forking.for_daemon = true;
}

void forks_daemon_end(void)
{
    forking.for_daemon = false;
}
