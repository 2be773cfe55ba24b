#include "tools/run/child.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/system.h"
#include "tools/run/program.h"

static sigset_t held;
static sigset_t original_mask;
static struct sigaction original_child_action;
static int request_to_end;

void signals_hold(void)
{
    /* Our own faults, and job control, which stops the whole process group anyway. */
    static const int left_alone[] = {SIGILL, SIGTRAP, SIGBUS,  SIGFPE, SIGSEGV,
                                     SIGSYS, SIGTSTP, SIGTTIN, SIGTTOU};
    if (sigismember(&held, SIGCHLD))
        return;
    sigfillset(&held);
    for (size_t i = 0; i < ARRAY_LENGTH(left_alone); i++)
        sigdelset(&held, left_alone[i]);
    sigprocmask(SIG_BLOCK, &held, &original_mask);
    /* If SIGCHLD is ignored, the kernel throws the child's status away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original_child_action);
}

/* Returns the signal's number, or -1 if none came in time. */
static int take_signal(siginfo_t *info, uint64_t timeout_ns)
{
    struct timespec timeout = timespec_from_ns(timeout_ns);
    int number = sigtimedwait(&held, info, timeout_ns == CHILD_WAIT_FOREVER ? NULL : &timeout);
    struct sigaction action;
    if ((number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) &&
        sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        request_to_end = number;
    return number;
}

void signals_sleep(uint64_t duration_ns)
{
    siginfo_t info;
    while (take_signal(&info, duration_ns) > 0)
        duration_ns = 0;
}

int signals_request_to_end(void)
{
    return request_to_end;
}

struct start {
    const char *path;
    char **arguments;
    struct child_hook hook;
    uint64_t time_ns;
    int error;
};

/* Runs in our memory, while we are suspended. */
static int execute(void *argument)
{
    struct start *start = argument;
    if (start->hook.run)
        start->hook.run(start->hook.context, start->time_ns);
    sigaction(SIGCHLD, &original_child_action, NULL);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    execvp(start->path, start->arguments); /* unlike execv, it hands a plain script to the shell */
    start->error = errno;
    return EXIT_NOT_FOUND;
}

/* fork would charge the command for a copy of us, and posix_spawn cannot ignore SIGCHLD. */
int child_start(struct child *child, const char *path, char **arguments, struct child_hook hook)
{
    /* execvp may copy the arguments' addresses onto the stack. */
    size_t stack_size = 64 * (size_t)1024;
    for (char **argument = arguments; *argument; argument++)
        stack_size += 2 * sizeof(*argument); /* which keeps the top aligned */
    char *stack = pages_map(stack_size);
    if (!stack)
        return ENOMEM;
    *child = (struct child){.origin_unix_ns = clock_ns(CLOCK_REALTIME),
                            .start_ns = clock_ns(CLOCK_MONOTONIC)};
    struct start start = {path, arguments, hook, child->start_ns, 0};
    int flags = CLONE_VM | CLONE_VFORK | SIGCHLD | (hook.run ? CLONE_FILES : 0);
    child->pid = clone(execute, stack + stack_size, flags, &start);
    if (child->pid < 0)
        start.error = errno;
    else if (start.error)
        waitpid(child->pid, NULL, 0);
    pages_unmap(stack, stack_size);
    return start.error;
}

static bool should_pass_on(const struct child *child, const siginfo_t *info)
{
    if (info->si_signo == SIGCHLD)
        return false;
    if (info->si_code != SI_KERNEL)
        return info->si_pid != child->pid && info->si_pid != getpid();
    /* A terminal signals the whole group, except that a hang-up goes to the session's leader. */
    bool from_terminal = info->si_signo == SIGINT || info->si_signo == SIGQUIT ||
                         info->si_signo == SIGWINCH ||
                         (info->si_signo == SIGHUP && getsid(0) != getpid());
    return !from_terminal || getpgid(child->pid) != getpgrp();
}

static bool has_ended(struct child *child)
{
    /* The system call also gives the usage, which libc's waitid drops. */
    siginfo_t info = {0};
    if (SYSTEM_CALL(SYS_waitid, P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT,
                    &child->usage) != 0)
        return true;
    child->wait_status =
        info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : W_EXITCODE(0, info.si_status);
    return info.si_pid != 0;
}

bool child_wait(struct child *child, uint64_t timeout_ns)
{
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    while (!has_ended(child)) {
        uint64_t waited_ns =
            timeout_ns == CHILD_WAIT_FOREVER ? 0 : clock_ns(CLOCK_MONOTONIC) - began_ns;
        if (waited_ns >= timeout_ns)
            return false;
        siginfo_t info;
        if (take_signal(&info, timeout_ns - waited_ns) > 0 && should_pass_on(child, &info))
            kill(child->pid, info.si_signo);
    }
    child->wall_ns = clock_ns(CLOCK_MONOTONIC) - child->start_ns;
    return true;
}

void child_reap(const struct child *child)
{
    waitpid(child->pid, NULL, WNOHANG);
}

int child_imitate(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    fflush(NULL);
    prctl(PR_SET_DUMPABLE, 0); /* our core could overwrite the command's */
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number; /* the first process of a container is immune */
}
