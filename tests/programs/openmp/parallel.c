/* usage: parallel SCENARIO. Parallel regions of two threads, whose work has a known size. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <omp.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "preload/include/threadstat.h"
#include "tests/programs/scenario.h"

#define BY_THREAD(first, second) (omp_get_thread_num() ? (second) : (first))

static void uneven(void)
{
    for (int round = 0; round < 4; round++) {
#pragma omp parallel
        burn_cpu_ms(BY_THREAD(30, 10));
        usleep(100000);
    }
}

static void barriers(void)
{
#pragma omp parallel
    for (int round = 0; round < 4; round++) {
#pragma omp for schedule(static)
        for (int i = 0; i < 2; i++) {
            burn_cpu_ms(i ? 30 : 10);
            touch_pages(i ? 300 : 100);
        }
    }
}

static void tasks(void)
{
#pragma omp parallel
    {
#pragma omp single
        for (int i = 0; i < 10; i++) {
#pragma omp task
            touch_pages(200);
        }
#pragma omp single nowait
#pragma omp taskloop nogroup num_tasks(10)
        for (int i = 0; i < 10; i++)
            touch_pages(100);
    }
}

static void nested(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel
    {
        touch_pages(1000);
#pragma omp parallel num_threads(2)
        touch_pages(300);
    }
}

static void tiny_regions(void)
{
    for (int round = 0; round < 20000; round++) {
#pragma omp parallel
        run_instructions(BY_THREAD(10000, 30000));
    }
}

__attribute__((noinline)) static void call_of_size(long ms, size_t pages)
{
#pragma omp parallel
    if (ms) {
        int64_t end_ns = thread_cpu_ns() + ms * 1000000;
        touch_pages(pages);
        while (thread_cpu_ns() < end_ns)
            run_instructions(10000);
    }
    __asm__ volatile(""); /* no tail call, so that it is one region under OMPT too */
}

static void growing(void)
{
    for (int round = 0; round < 5000; round++)
        call_of_size(0, 0);
    for (int round = 0; round < 30; round++)
        call_of_size(10, 100);
}

/* As a BLAS calls its one region. */
static void mixed(void)
{
    for (int round = 0; round < 5; round++) {
        for (int i = 0; i < 2000; i++)
            call_of_size(0, 0);
        call_of_size(40, 1000);
    }
}

/* Each of four sizes has a quarter of the instructions. */
static void every_size(void)
{
    for (int call = 1; call <= 10000; call++) {
        uint64_t size = 4000 + (call % 10 ? 0 : 40000) + (call % 100 ? 0 : 400000) +
                        (call % 1000 ? 0 : 4000000);
#pragma omp parallel
        run_instructions(BY_THREAD(size, 3 * size));
    }
}

/* Prints how often the process slept. The leader's work is long enough for the worker to do so. */
static void count_sleeps(void)
{
    for (int round = 0; round < 1000; round++) {
#pragma omp parallel
        run_instructions(BY_THREAD(400000, 2));
    }
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    printf("%ld\n", usage.ru_nvcsw);
}

static void tiny_barriers(void)
{
#pragma omp parallel
    for (int round = 0; round < 20000; round++) {
        run_instructions(BY_THREAD(10000, 30000));
#pragma omp barrier
    }
}

static void pass_barriers(int count)
{
    for (int level = 0; level < count; level++) {
#pragma omp barrier
    }
}

static void work_after_barriers(void)
{
    for (int round = 0; round < 100; round++) {
#pragma omp parallel
        {
            pass_barriers(100);
            burn_cpu_ms(BY_THREAD(3, 1));
        }
    }
}

/* Prints the CPU time of the work. */
static void mix_work_and_barriers(int rounds, int barriers, uint64_t instructions)
{
    int64_t work_ns = 0;
#pragma omp parallel num_threads(1)
    for (int round = 0; round < rounds; round++) {
        pass_barriers(barriers);
        int64_t start_ns = thread_cpu_ns();
        run_instructions(instructions);
        work_ns += thread_cpu_ns() - start_ns;
    }
    printf("%ld\n", work_ns);
}

static void work_after_many_barriers(void)
{
    mix_work_and_barriers(200, 3000, 8000000);
}

static void short_work_after_barriers(void)
{
    mix_work_and_barriers(3000, 200, 300000);
}

/* Prints the real time of the serial work. */
static void mostly_serial(void)
{
    double serial_seconds = 0;
    for (int round = 0; round < 5; round++) {
#pragma omp parallel
        burn_cpu_ms(10);
        double start = omp_get_wtime();
        burn_cpu_ms(60);
        serial_seconds += omp_get_wtime() - start;
    }
    printf("%.0f\n", serial_seconds * 1e9);
}

static void instructions(void)
{
#pragma omp parallel
    {
        run_instructions(BY_THREAD(10000000, 30000000));
#pragma omp barrier
        run_instructions(BY_THREAD(10000000, 30000000));
    }
}

static void exits(void)
{
#pragma omp parallel
    {
        touch_pages(500);
#pragma omp barrier
        if (omp_get_thread_num() == 1)
            _exit(0);
    }
}

static void paused(void)
{
    for (int round = 0; round < 4; round++) {
        CHECK(round != 1 || threadstat_pause() == 0);
        CHECK(round != 3 || threadstat_resume() == 0);
#pragma omp parallel
        touch_pages(500);
    }
}

static void *lead_named(void *unused)
{
#pragma omp parallel num_threads(2)
    {
        CHECK(threadstat_region_begin("inside") == 0);
        touch_pages(400);
        CHECK(threadstat_region_end("inside") == 0);
    }
    return unused;
}

/* A team that a thread with little stack leads, and that ends before the program does. */
static void short_lived(void)
{
    pthread_attr_t small;
    pthread_t thread;
    lead_named(NULL);
    CHECK(pthread_attr_init(&small) == 0);
    CHECK(pthread_attr_setstacksize(&small, (size_t)sysconf(_SC_THREAD_STACK_MIN)) == 0);
    for (int round = 0; round < 20; round++) {
        CHECK(pthread_create(&thread, &small, lead_named, NULL) == 0);
        join_thread(thread);
    }
}

/* libgomp's threads do not survive a fork, so the teams here have one thread. */
static void forked(void)
{
    pid_t child = -1;
    for (int round = 0; round < 5; round++) {
        child = round == 3 ? fork() : child;
#pragma omp parallel num_threads(1)
        touch_pages(500);
    }
    int status = -1;
    CHECK(!child || (waitpid(child, &status, 0) == child && status == 0));
}

/* The filter kills all threads for a call that the shim needs and the runtime does not. */
static void sandboxed(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigprocmask, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    lead_named(NULL);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                  &(struct sock_fprog){ARRAY_LENGTH(steps), steps}) == 0);
    tasks();
#pragma omp parallel
    CHECK(threadstat_region_begin("late") == THREADSTAT_ERROR_INACTIVE && !threadstat_active());
    _exit(0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(uneven),
                                                SCENARIO(barriers),
                                                SCENARIO(tasks),
                                                SCENARIO(nested),
                                                SCENARIO(tiny_regions),
                                                SCENARIO(exits),
                                                SCENARIO(tiny_barriers),
                                                SCENARIO(instructions),
                                                SCENARIO(paused),
                                                SCENARIO(short_lived),
                                                SCENARIO(forked),
                                                SCENARIO(sandboxed),
                                                SCENARIO(growing),
                                                SCENARIO(mostly_serial),
                                                SCENARIO(mixed),
                                                SCENARIO(every_size),
                                                SCENARIO(count_sleeps),
                                                SCENARIO(work_after_barriers),
                                                SCENARIO(work_after_many_barriers),
                                                SCENARIO(short_work_after_barriers)};
    omp_set_num_threads(2);
    return run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
}
