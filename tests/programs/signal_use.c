/* signal_use SCENARIO: prints what it can see of signals and of the rest of libc's state. */
#include <dirent.h>
#include <dlfcn.h>
#include <locale.h>
#include <setjmp.h>

#include "stage.h"

static void say(const char *line)
{
    CHECK(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

static void handle(int number)
{
    say(number == SIGTERM ? "TERM\n" : "another\n");
}

static void show_actions(void)
{
    for (int number = 0; number <= NSIG; number++) {
        struct sigaction action = {0};
        int result = sigaction(number, NULL, &action);
        uint64_t mask = 0;
        memcpy(&mask, &action.sa_mask, sizeof(mask));
        const char *kind = action.sa_handler == SIG_DFL   ? "default"
                           : action.sa_handler == SIG_IGN ? "ignored"
                           : action.sa_handler == handle  ? "handled"
                                                          : "unknown";
        dprintf(STDOUT_FILENO, "%d: %d %s %x %lx\n", number, result, kind, action.sa_flags, mask);
    }
}

static void *show_thread_state(void *unused)
{
    uint64_t mask = 0;
    stack_t stack;
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(mask)) == 0);
    CHECK(sigaltstack(NULL, &stack) == 0);
    dprintf(STDOUT_FILENO, "%lx %x %zu\n", mask, stack.ss_flags, stack.ss_size);
    return unused;
}

static void queries(void)
{
    show_actions();
    struct sigaction action = {.sa_flags = SA_NODEFER};
    sigaddset(&action.sa_mask, SIGUSR1);
    CHECK(sigaction(SIGINT, &action, NULL) == 0);
    CHECK(signal(SIGABRT, handle) == SIG_DFL && signal(SIGABRT, handle) == handle);
    CHECK(sysv_signal(SIGHUP, handle) == SIG_DFL && signal(SIGUSR1, SIG_IGN) == SIG_DFL);
    CHECK(signal(SIGTERM, SIG_DFL) == SIG_DFL && signal(SIGKILL, handle) == SIG_ERR);
    show_actions();
    show_thread_state(NULL);
    join_thread(start_thread(show_thread_state, NULL));
    mask_all_signals(SIG_BLOCK);
    join_thread(start_thread(show_thread_state, NULL));
}

static void queries_after_exec(void)
{
    signal(SIGPIPE, SIG_IGN);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR2);
    sigprocmask(SIG_BLOCK, &one, NULL);
    execl(arguments[0], arguments[0], "queries", NULL);
}

static void ignored(void)
{
    signal(SIGTERM, SIG_IGN);
    kill(getpid(), SIGTERM);
    say("alive\n");
}

static void blocked_and_awaited(void)
{
    sigset_t all;
    int number = 0;
    sigfillset(&all);
    mask_all_signals(SIG_BLOCK);
    kill(getpid(), SIGTERM);
    CHECK(sigwait(&all, &number) == 0 && number == SIGTERM);
}

static void reset_by_the_kernel(void)
{
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_RESETHAND}, NULL);
    raise(SIGTERM);
    show_actions();
    raise(SIGTERM);
}

static void handle_and_raise(int number)
{
    handle(number);
    signal(number, SIG_DFL);
    raise(number);
}

static void raised_again(void)
{
    signal(SIGTERM, handle_and_raise);
    raise(SIGTERM);
}

static void saved_and_restored(void)
{
    struct sigaction old;
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = handle}, &old);
    raise(SIGTERM);
    sigaction(SIGTERM, &old, NULL);
    raise(SIGTERM);
}

static void pending_until_suspend(void)
{
    sigset_t none;
    sigemptyset(&none);
    mask_all_signals(SIG_BLOCK);
    raise(SIGTERM);
    say("pending\n");
    sigsuspend(&none);
}

static char own_stack[64 * 1024];
static sigjmp_buf recovery;

static void recover(int number)
{
    uintptr_t here = (uintptr_t)&number;
    say(here - (uintptr_t)own_stack < sizeof(own_stack) ? "own stack\n" : "elsewhere\n");
    siglongjmp(recovery, 1);
}

static void *survive_a_fault(void *unused)
{
    CHECK(sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof(own_stack)}, NULL) == 0);
    if (!sigsetjmp(recovery, 1))
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    return show_thread_state(unused);
}

static void alternate_stack(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover, .sa_flags = SA_ONSTACK}, NULL);
    join_thread(start_thread(survive_a_fault, NULL));
    survive_a_fault(NULL);
}

static void as_init(void)
{
    CHECK(getpid() == 1);
    for (int number = 1; number < 32; number++)
        kill(1, number);
    /* A timer's signal comes from the kernel, as a terminal's does. */
    ualarm(1000, 0);
    CHECK(usleep(20000) == 0);
    pid_t child = fork();
    if (child == 0)
        raise(SIGTERM);
    CHECK(WTERMSIG(wait_for(child)) == SIGTERM);
    say("alive\n");
}

static void forked_as_init(void)
{
    CHECK(unshare(CLONE_NEWPID) == 0);
    pid_t child = fork();
    if (child == 0)
        as_init();
    else
        CHECK(wait_for(child) == 0);
}

static void *check_errno(void *unused)
{
    CHECK(errno == 0);
    return unused;
}

static void show_limits_and_threads(void)
{
    for (int resource = 0; resource < RLIMIT_NLIMITS; resource++) {
        struct rlimit limit;
        CHECK(getrlimit(resource, &limit) == 0);
        printf("%lu %lu\n", limit.rlim_cur, limit.rlim_max);
    }
    DIR *tasks = opendir("/proc/self/task");
    while (tasks && readdir(tasks))
        putchar('t');
}

static void libc_state(void)
{
    printf("%d %d %s %d\n", errno, optind, setlocale(LC_ALL, NULL), !dlerror());
    printf("%d %ld\n", wait(NULL), random());
    show_limits_and_threads();
    char words[] = "one two three";
    CHECK(setlocale(LC_ALL, "C.UTF-8") && strtok(words, " ") && fflush(stdout) == 0);
    errno = EDOM;
    join_thread(start_thread(check_errno, NULL));
    close(open("/dev/null", O_RDONLY));
    signal(SIGTERM, SIG_DFL);
    pid_t child = fork();
    printf("%d %s %s\n", errno, strtok(NULL, " "), setlocale(LC_ALL, NULL));
    if (child)
        wait_for(child);
}

/* clang-format off */
static const struct scenario scenarios[] = {
    SCENARIO(queries), SCENARIO(queries_after_exec), SCENARIO(ignored),
    SCENARIO(blocked_and_awaited), SCENARIO(reset_by_the_kernel), SCENARIO(raised_again),
    SCENARIO(saved_and_restored), SCENARIO(pending_until_suspend), SCENARIO(alternate_stack),
    SCENARIO(as_init), SCENARIO(forked_as_init), SCENARIO(libc_state)};
/* clang-format on */

int main(int argc, char **argv)
{
    set_stage(argc, argv);
    touch_pages(1000);
    return run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
}
