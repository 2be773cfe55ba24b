#include "preload/forks.h"

#include <errno.h>

#include "base/system.h"
#include "preload/ending.h"
#include "preload/guard/gate.h"
#include "preload/hooks/real.h"
#include "preload/process.h"

static THREAD_LOCAL struct {
    bool followed;
    bool for_daemon;
    bool parent_ended;
    uint64_t start_ns;
    struct gate_pass pass;
    struct ending ending;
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
    /* Inside the gate it is our own start-up, or PAPI, that forks. */
    forking.followed = gate_held() == GATE_NOT_HELD && process.phase >= PHASE_RUNNING &&
                       process.self.owner.pid == SYSTEM_CALL(SYS_getpid) && run.plan_entry;
    if (!forking.followed)
        return;
    gate_enter_alone(&forking.pass);
    forking.start_ns = clock_ns(CLOCK_MONOTONIC);
}

/* The gate would put back an errno from before the fork. */
static void leave(int fork_errno)
{
    forking.pass.saved_errno = fork_errno;
    gate_leave(&forking.pass);
}

void forks_resume_parent(void)
{
    if (!forking.followed)
        return;
    int fork_errno = errno;
    if (forking.for_daemon) {
        forking.ending = (struct ending){.kind = ENDING_EXIT};
        forking.parent_ended = ending_write(&forking.ending);
    }
    leave(fork_errno);
}

void forks_resume_child(void)
{
    if (!forking.followed)
        return;
    int fork_errno = errno;
    gate_forget_others();
    descriptors_forget_other_threads();
    process_become_child(forking.start_ns);
    leave(fork_errno);
}

void forks_daemon_begin(void)
{
    forking.for_daemon = true;
    forking.parent_ended = false;
}

void forks_daemon_end(void)
{
    forking.for_daemon = false;
    if (!forking.parent_ended)
        return;
    /* Only a parent whose fork has failed gets here. */
    struct gate_pass pass;
    gate_enter_alone(&pass);
    ending_retract(&forking.ending);
    gate_leave(&pass);
}
