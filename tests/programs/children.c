/* children SCENARIO: works, starts a child that works, and works again. */
#include <dlfcn.h>
#include <sched.h>
#include <spawn.h>

#include "stage.h"

static char *child_words[4];

static void finish_fork(pid_t child)
{
    if (child == 0) {
        run_worker("helper:300");
        work("child:600");
        exit(7);
    }
    printf("%d\n", wait_for(child));
}

static void by_fork(void)
{
    finish_fork(fork());
}

static void *fork_here(void *unused)
{
    name_thread("forker");
    by_fork();
    return unused;
}

static void by_fork_in_a_thread(void)
{
    join_thread(start_thread(fork_here, NULL));
}

static void by_fork_without_handlers(void)
{
    pid_t (*bare_fork)(void) = (pid_t(*)(void))dlsym(RTLD_DEFAULT, "_Fork");
    finish_fork(bare_fork ? bare_fork() : fork());
}

static void join_a_thread(void)
{
    join_thread(start_thread(do_nothing, NULL));
}

static void with_handlers_that_wait_for_threads(void)
{
    CHECK(pthread_atfork(join_a_thread, join_a_thread, join_a_thread) == 0);
    by_fork();
}

/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
static void by_vfork(void)
{
    pid_t child = vfork();
    if (child == 0) {
        for (int fd = 3; fd < 2048; fd++)
            close(fd);
        signal(SIGTERM, SIG_DFL);
        execv(child_words[0], child_words);
        _exit(127);
    }
    printf("%d\n", wait_for(child));
}

static void by_vforks_that_give_up(void)
{
    for (volatile int i = 0; i < 20; i++) {
        pid_t child = vfork();
        if (child == 0) {
            execl("/absent", "absent", NULL);
            (i % 2 ? exit : _exit)(127);
        }
        CHECK(wait_for(child) == 127 << 8);
    }
}
/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */

static void by_posix_spawn(void)
{
    pid_t child = 0;
    CHECK(posix_spawn(&child, child_words[0], NULL, NULL, child_words, environ) == 0);
    printf("%d\n", wait_for(child));
}

#define CHILD_COMMAND "\"$SELF\" work_as_told child:600 2>&1; echo done"

static void by_system(void)
{
    printf("%d\n", system(CHILD_COMMAND)); /* NOLINT(cert-env33-c) */
}

static void by_popen(void)
{
    FILE *output = popen(CHILD_COMMAND, "r"); /* NOLINT(cert-env33-c) */
    for (int byte; (byte = fgetc(output)) != EOF;)
        putchar(byte);
    printf("%d\n", pclose(output));
}

static void by_raw_fork_and_exec(void)
{
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        _exit(execv(child_words[0], child_words));
    printf("%d\n", wait_for(child));
}

static void with_only_the_preload_passed_on(void)
{
    char *preload = NULL;
    const char *value = getenv("LD_PRELOAD");
    CHECK(asprintf(&preload, "LD_PRELOAD=%s", value ? value : "") > 0);
    pid_t child = fork();
    if (child == 0)
        _exit(execve(child_words[0], child_words, (char *[]){preload, NULL}));
    printf("%d\n", wait_for(child));
}

static void that_is_killed(void)
{
    pid_t child = fork();
    if (child == 0) {
        work("child:600");
        raise(SIGTERM);
    }
    printf("%d\n", wait_for(child));
}

/* clang-format off */
static const struct scenario scenarios[] = {
    SCENARIO(by_fork), SCENARIO(by_fork_in_a_thread), SCENARIO(by_fork_without_handlers),
    SCENARIO(with_handlers_that_wait_for_threads), SCENARIO(by_vfork),
    SCENARIO(by_vforks_that_give_up), SCENARIO(by_posix_spawn), SCENARIO(by_system),
    SCENARIO(by_popen), SCENARIO(by_raw_fork_and_exec), SCENARIO(with_only_the_preload_passed_on),
    SCENARIO(that_is_killed), SCENARIO(work_as_told)};
/* clang-format on */

int main(int argc, char **argv)
{
    set_stage(argc, argv);
    if (argc > 2)
        return run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
    memcpy(child_words, (const char *[]){argv[0], "work_as_told", "child:600"}, 3 * sizeof(char *));
    CHECK(setenv("SELF", argv[0], 1) == 0);
    leave_worker("live:800");
    touch_pages(1000);
    run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
    touch_pages(1000);
    name_thread("parent:2000");
    return 0;
}
