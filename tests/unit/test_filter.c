#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/array.h"
#include "base/system.h"
#include "preload/guard/filter.h"

static enum verdict judge_answer(uint32_t answer)
{
    struct sock_filter step = BPF_STMT(BPF_RET | BPF_K, answer);
    return filter_judge(&(struct sock_fprog){1, &step}, &(struct seccomp_data){0});
}

static void each_answer_has_its_verdict(void **state)
{
    (void)state;
    assert_int_equal(judge_answer(SECCOMP_RET_ALLOW), VERDICT_ALLOWS);
    assert_int_equal(judge_answer(SECCOMP_RET_LOG), VERDICT_ALLOWS);
    assert_int_equal(judge_answer(SECCOMP_RET_ERRNO | EPERM), VERDICT_REFUSES);
    assert_int_equal(judge_answer(SECCOMP_RET_ERRNO), VERDICT_HARMS);
    assert_int_equal(judge_answer(SECCOMP_RET_TRAP), VERDICT_HARMS);
    assert_int_equal(judge_answer(SECCOMP_RET_KILL_PROCESS), VERDICT_HARMS);
    struct sock_filter out_of_bounds = BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX);
    assert_int_equal(
        filter_judge(&(struct sock_fprog){1, &out_of_bounds}, &(struct seccomp_data){0}),
        VERDICT_HARMS);
}

static struct sock_filter random_step(unsigned *seed)
{
    static const uint16_t codes[] = {BPF_ALU | BPF_ADD,
                                     BPF_ALU | BPF_SUB,
                                     BPF_ALU | BPF_MUL,
                                     BPF_ALU | BPF_DIV,
                                     BPF_ALU | BPF_OR,
                                     BPF_ALU | BPF_AND,
                                     BPF_ALU | BPF_XOR | BPF_X,
                                     BPF_ALU | BPF_LSH,
                                     BPF_ALU | BPF_RSH,
                                     BPF_ALU | BPF_NEG,
                                     BPF_MISC | BPF_TAX,
                                     BPF_MISC | BPF_TXA,
                                     BPF_LD | BPF_LEN,
                                     BPF_LDX | BPF_IMM,
                                     BPF_JMP | BPF_JGT,
                                     BPF_JMP | BPF_JGE | BPF_X,
                                     BPF_JMP | BPF_JEQ,
                                     BPF_JMP | BPF_JSET,
                                     BPF_ST,
                                     BPF_STX,
                                     BPF_LD | BPF_MEM};
    uint16_t code = codes[(size_t)rand_r(seed) % ARRAY_LENGTH(codes)];
    bool uses_memory = code == BPF_ST || code == BPF_STX || code == (BPF_LD | BPF_MEM);
    return (struct sock_filter){code, BPF_CLASS(code) == BPF_JMP, 0,
                                uses_memory ? 0 : 1 + (uint32_t)rand_r(seed) % 15};
}

static void random_filters_are_judged_as_the_kernel_runs_them(void **state)
{
    (void)state;
    for (unsigned round = 0, seed = 1; round < 100; round++) {
        struct sock_filter steps[20] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 17),
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
            BPF_STMT(BPF_ST, 0),
            [16] = BPF_STMT(BPF_ALU | BPF_ADD, 1),
            BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 2, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
        for (size_t i = 4; i < 16; i++)
            steps[i] = random_step(&seed);
        struct sock_fprog filter = {ARRAY_LENGTH(steps), steps};
        struct seccomp_data call = {.nr = SYS_getppid, .args = {round}};
        pid_t child = fork();
        if (child == 0) {
            if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
                _exit(VERDICT_HARMS);
            _exit(SYSTEM_CALL(SYS_getppid, round) < 0 ? VERDICT_REFUSES : VERDICT_ALLOWS);
        }
        int status = 0;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(filter_judge(&filter, &call), WEXITSTATUS(status));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_answer_has_its_verdict),
        cmocka_unit_test(random_filters_are_judged_as_the_kernel_runs_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
