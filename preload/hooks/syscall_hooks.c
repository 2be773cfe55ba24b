/* Runtimes reach newer system calls through `syscall`, past the other hooks. */
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "preload/guard/real.h"
#include "preload/hooks/descriptor_hooks.h"
#include "preload/hooks/privilege_hooks.h"
#include "preload/lifecycle/ending.h"
#include "preload/lifecycle/execs.h"
#include "preload/lifecycle/sandbox.h"
#include "preload/lifecycle/threads.h"
#include "preload/samples/sampler.h"

/* Older headers lack these numbers, which are the same on every CPU. */
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_landlock_restrict_self
#define SYS_landlock_restrict_self 446
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_io_uring_setup
#define SYS_io_uring_setup 425
#endif

REAL_FUNCTION(syscall);
REAL_FUNCTION(prctl);

typedef long syscall_function(long, long, long, long, long, long, long);

static int raw_dup3(int fd, int target, int flags)
{
    return (int)((syscall_function *)REAL_POINTER(syscall))(SYS_dup3, fd, target, flags, 0, 0, 0);
}

/* For a call that gives up rights. See privilege_hooks.c. */
static long call_without_sampler(long number, long a, long b, long c, long d, long e)
{
    bool paused = sampler_pause();
    long result = ((syscall_function *)REAL_POINTER(syscall))(number, a, b, c, d, e, 0);
    if (paused)
        sampler_resume();
    return result;
}

static int control_process(long option, long a, long b, long c, long d)
{
    if ((int)option == PR_SET_SECCOMP && (a == SECCOMP_MODE_STRICT || b)) {
        sandbox_prepare(a == SECCOMP_MODE_STRICT ? NULL : (const void *)b);
        return (int)call_without_sampler(SYS_prctl, option, a, b, c, d);
    }
    int (*control)(int, ...) = REAL(prctl);
    if ((int)option != PR_TASK_PERF_EVENTS_DISABLE)
        return control((int)option, a, b, c, d);
    int result = control((int)option, a, b, c, d);
    thread_revive_counters();
    return result;
}

HOOK(long, syscall, long number, long a, long b, long c, long d, long e, long f)
{
    switch (number) {
    case SYS_close:
        if (refuse_our_descriptor((int)a))
            return -1;
        break;
    case SYS_close_range:
        return close_range_around_ours((unsigned)a, (unsigned)b, (int)c);
#ifdef SYS_dup2
    case SYS_dup2:
        if ((int)a == (int)b)
            break;
        return duplicate_onto(raw_dup3, (int)a, (int)b, 0);
#endif
    case SYS_dup3:
        return duplicate_onto(raw_dup3, (int)a, (int)b, (int)c);
    case SYS_openat:
    case SYS_memfd_create:
    case SYS_perf_event_open:
    case SYS_io_uring_setup:
    case SYS_pidfd_open:
    case SYS_openat2:
        return open_for_program(OPENS_NUMBER, REAL_POINTER(syscall),
                                (long[6]){number, a, b, c, d, e});
    case SYS_exit_group:
        ending_write_final(ENDING_EXIT, (int)a);
        break;
    case SYS_execve:
        return execs_run(&(struct exec_call){EXEC_PATH, -1, (char *)a, (char **)b, (char **)c, 0});
    case SYS_execveat:
        return execs_run(
            &(struct exec_call){EXEC_AT, (int)a, (char *)b, (char **)c, (char **)d, (int)e});
    case SYS_seccomp:
        /* Libraries probe for features with a null filter, or with flags for strict mode. */
        if ((int)a == SECCOMP_SET_MODE_FILTER ? !c : (int)a != SECCOMP_SET_MODE_STRICT || (int)b)
            break;
        sandbox_prepare((const void *)c);
        return call_without_sampler(number, a, b, c, d, e);
    case SYS_unshare:
        if (!unshare_concerns_sampler(a))
            break;
        return call_without_sampler(number, a, b, c, d, e);
    case SYS_setns:
    case SYS_capset:
    case SYS_landlock_restrict_self:
        return call_without_sampler(number, a, b, c, d, e);
    case SYS_prctl:
        if ((int)a == PR_SET_SECCOMP || (int)a == PR_TASK_PERF_EVENTS_DISABLE)
            return control_process(a, b, c, d, e);
        break;
    default:
        break;
    }
    return NEXT(syscall)(number, a, b, c, d, e, f);
}

HOOK(int, prctl, int option, long a, long b, long c, long d)
{
    return control_process(option, a, b, c, d);
}
