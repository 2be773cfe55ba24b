#include "preload/lifecycle/forks.h"

#include <errno.h>

#include "base/system.h"
#include "preload/guard/real.h"
#include "preload/guard/state_lock.h"
#include "preload/lifecycle/ending.h"
#include "preload/lifecycle/process.h"
#include "preload/lifecycle/sandbox.h"
#include "preload/lifecycle/signals.h"

static THREAD_LOCAL struct {
    bool followed;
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
    /* Under the state lock it is our own start-up, or PAPI, that forks. */
    forking.followed = !sandbox_has_shut_us_out() && state_lock_held() == LOCK_NOT_HELD &&
                       process.phase >= PHASE_RUNNING &&
                       process.self.owner.pid == SYSTEM_CALL(SYS_getpid) && run.plan_entry;
    if (!forking.followed)
        return;
    state_lock_alone(&forking.scope);
    forking.start_ns = clock_ns(CLOCK_MONOTONIC);
    errno = 0; /* our handler is the first to run afterwards, and sees whether the fork failed */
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
    if (!forking.followed)
        return;
    int fork_errno = errno;
    leave(fork_errno);
    if (forking.for_daemon && !fork_errno)
        ending_write_final(ENDING_EXIT, 0);
}

void forks_resume_child(void)
{
    if (!forking.followed)
        return;
    int fork_errno = errno;
    state_lock_forget_others();
    descriptors_forget_other_threads();
    ending_forget_parent();
    process_become_child(forking.start_ns);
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
