/* Runtimes reach newer system calls through `syscall`, past the other hooks. */
#include <sys/prctl.h>

#include "preload/counters/kernel.h"
#include "preload/ending.h"
#include "preload/execs.h"
#include "preload/hooks/descriptor_hooks.h"
#include "preload/hooks/real.h"

REAL_FUNCTION(syscall);
REAL_FUNCTION(prctl);

typedef long syscall_function(long, long, long, long, long, long, long);

static int raw_dup3(int fd, int target, int flags)
{
    return (int)((syscall_function *)REAL_POINTER(syscall))(SYS_dup3, fd, target, flags, 0, 0, 0);
}

/* We cannot know what a new filter does about perf_event_open, and killing is a usual answer. */
static void note_seccomp_call(bool sets_filter, long filter)
{
    if (sets_filter && filter)
        kernel_stop_opening();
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
    case SYS_exit_group:
        ending_write_final(ENDING_EXIT, (int)a);
        break;
    case SYS_execve:
        return execs_run(&(struct exec_call){EXEC_PATH, -1, (char *)a, (char **)b, (char **)c, 0});
    case SYS_execveat:
        return execs_run(
            &(struct exec_call){EXEC_AT, (int)a, (char *)b, (char **)c, (char **)d, (int)e});
    case SYS_seccomp:
        note_seccomp_call((int)a == 1, c);
        break;
    case SYS_prctl:
        note_seccomp_call((int)a == PR_SET_SECCOMP, c);
        break;
    default:
        break;
    }
    return NEXT(syscall)(number, a, b, c, d, e, f);
}

HOOK(int, prctl, int option, long a, long b, long c, long d)
{
    note_seccomp_call(option == PR_SET_SECCOMP, b);
    return NEXT(prctl)(option, a, b, c, d);
}
