/* sandboxed SCENARIO: works, puts itself under a seccomp filter, and goes on. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>

#include "stage.h"

static void install_steps(struct sock_fprog filter)
{
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
}

/* `listed` is the answer to each of the `calls`, which end with -1. */
static void install(const int *calls, uint32_t listed, uint32_t others)
{
    struct sock_filter steps[64] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short count = 1;
    for (; *calls >= 0; calls++) {
        steps[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *calls, 0, 1);
        steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    }
    steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
    install_steps((struct sock_fprog){count, steps});
}

static void forbid(int call, uint32_t answer)
{
    install((int[]){call, -1}, answer, SECCOMP_RET_ALLOW);
    run_worker("after:500");
}

static void forbids_something_else(void)
{
    forbid(SYS_reboot, SECCOMP_RET_KILL_PROCESS);
}

static void refuses_counters(void)
{
    forbid(SYS_perf_event_open, SECCOMP_RET_ERRNO | EPERM);
}

static void kills_for_counters(void)
{
    forbid(SYS_perf_event_open, SECCOMP_RET_KILL_PROCESS);
}

static void refuses_getrusage(void)
{
    forbid(SYS_getrusage, SECCOMP_RET_ERRNO | ENOSYS);
}

static void kills_for_getrusage_and_execs(void)
{
    forbid(SYS_getrusage, SECCOMP_RET_KILL_PROCESS);
    execlp("sh", "sh", "-c", "env true && echo done", NULL);
}

static void allows_next_to_nothing(void)
{
    puts("left in the buffer");
    install((int[]){SYS_write, SYS_close, SYS_dup3, SYS_exit_group, -1}, SECCOMP_RET_ALLOW,
            SECCOMP_RET_KILL_PROCESS);
    CHECK(close(1024) == -1 && dup3(1, 1025, 0) == 1025);
}

/* "kills_for_argument CALL INDEX VALUE", with the call's name. */
static void kills_for_argument(void)
{
    int call = strcmp(arguments[2], "prctl") == 0   ? SYS_prctl
               : strcmp(arguments[2], "ioctl") == 0 ? SYS_ioctl
                                                    : SYS_prlimit64;
    size_t place = offsetof(struct seccomp_data, args) + sizeof(uint64_t) * number_argument(3);
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, place),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number_argument(4), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    install_steps((struct sock_fprog){ARRAY_LENGTH(steps), steps});
    join_thread(start_thread(do_nothing, NULL));
    pid_t child = fork();
    CHECK(child == 0 || wait_for(child) == 0);
}

static void strict(void)
{
    /* The kernel refuses strict mode under a container's filter. */
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0)
        syscall(SYS_exit, 0);
}

/* clang-format off */
static const struct scenario scenarios[] = {
    SCENARIO(forbids_something_else), SCENARIO(refuses_counters), SCENARIO(kills_for_counters),
    SCENARIO(refuses_getrusage), SCENARIO(kills_for_getrusage_and_execs),
    SCENARIO(allows_next_to_nothing), SCENARIO(kills_for_argument), SCENARIO(strict)};
/* clang-format on */

int main(int argc, char **argv)
{
    set_stage(argc, argv);
    work("main:1000");
    return run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
}
