/* usage: regions SCENARIO. Uses named regions around work of a known size. */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include <sys/time.h>
#include <sys/wait.h>

#include "base/system.h"
#include "preload/include/threadstat.h"
#include "tests/programs/scenario.h"

#define BEGIN(name) CHECK(threadstat_region_begin(name) == THREADSTAT_OK)
#define END(name) CHECK(threadstat_region_end(name) == THREADSTAT_OK)

static void touch_in(const char *name, size_t pages)
{
    BEGIN(name);
    touch_pages(pages);
    END(name);
}

static void *use_one(void *unused)
{
    BEGIN("empty");
    END("empty");
    return unused;
}

static void one_each(void)
{
    for (int i = 0; i < 500; i++)
        join_thread(start_thread(use_one, NULL));
}

static void slashed(void)
{
    touch_in("outer/inner", 100);
    BEGIN("outer");
    touch_in("inner", 200);
    END("outer");
}

static void *nest(void *unused)
{
    touch_pages(1);
    errno = EDOM;
    BEGIN("outer");
    touch_pages(10);
    for (int i = 0; i < 3; i++)
        touch_in("inner", 100);
    END("outer");
    touch_in("inner", 7);
    CHECK(errno == EDOM);
    return unused;
}

static void nested(void)
{
    nest(NULL);
    for (int i = 0; i < 3; i++)
        join_thread(start_thread(nest, NULL));
}

static void timed(void)
{
    BEGIN("busy");
    burn_cpu_ms(30);
    END("busy");
    BEGIN("asleep");
    usleep(50000);
    END("asleep");
}

static void million(void)
{
    for (int i = 0; i < 1000000; i++)
        touch_in("empty", 0);
}

static void names(void)
{
    touch_in("quote\" back\\slash \033[31m\n\xff é", 1);
}

static void mistakes(void)
{
    for (int i = 0; i < 100; i++)
        CHECK(threadstat_region_end("never") == THREADSTAT_ERROR_MISMATCH);
    CHECK(strstr(threadstat_last_error(), "'never'"));
    CHECK(threadstat_region_begin(NULL) == THREADSTAT_ERROR_ARGUMENT);
    CHECK(threadstat_region_end("") == THREADSTAT_ERROR_ARGUMENT);
    BEGIN("a");
    BEGIN("forgotten");
    touch_pages(20);
    CHECK(threadstat_region_end("a") == THREADSTAT_ERROR_MISMATCH);
    touch_in("after", 5);
    BEGIN("open");
    touch_pages(300);
}

static void limits(void)
{
    char name[THREADSTAT_MAX_NAME_LENGTH + 2] = "";
    memset(name, 'n', sizeof(name) - 1);
    CHECK(threadstat_region_begin(name) == THREADSTAT_ERROR_LIMIT);
    CHECK(threadstat_region_end(name) == THREADSTAT_ERROR_LIMIT);
    for (int depth = 1; depth <= 100; depth++)
        CHECK(threadstat_region_begin(name + 1) == (depth > 64 ? THREADSTAT_ERROR_LIMIT : 0));
    for (int depth = 100; depth; depth--)
        CHECK(threadstat_region_end(name + 1) == (depth > 64 ? THREADSTAT_ERROR_LIMIT : 0));
    BEGIN("all");
    for (int count = THREADSTAT_MAX_DEPTH + 2; count <= THREADSTAT_MAX_REGIONS + 50; count++) {
        int expected = count > THREADSTAT_MAX_REGIONS ? THREADSTAT_ERROR_LIMIT : 0;
        CHECK(snprintf(name, sizeof(name), "%d", count) > 0);
        CHECK(threadstat_region_begin(name) == expected && threadstat_region_end(name) == expected);
    }
    END("all");
}

static void paused(void)
{
    CHECK(threadstat_resume() == THREADSTAT_ERROR_STATE);
    BEGIN("around");
    touch_pages(10);
    CHECK(threadstat_pause() == 0);
    CHECK(threadstat_pause() == THREADSTAT_ERROR_STATE);
    touch_in("unseen", 5000);
    BEGIN("across");
    usleep(200000);
    CHECK(threadstat_resume() == 0);
    touch_pages(20);
    END("across");
    END("around");
}

static void await(pid_t child)
{
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void forked(void)
{
    touch_in("before", 1000);
    BEGIN("across");
    touch_pages(2000);
    pid_t child = fork();
    touch_pages(child ? 0 : 300);
    END("across");
    if (child)
        await(child);
}

static void delayed(void)
{
    touch_in("early", 100);
    touch_in("both", 100);
    BEGIN("across");
    touch_pages(1000);
    sleep(1);
    touch_pages(50);
    END("across");
    touch_in("both", 30);
}

static void killed(void)
{
    BEGIN("across");
    touch_in("early", 100);
    CHECK(raise(SIGTERM) != 0);
}

static void failed_exec(void)
{
    static char argument[4 << 20];
    const char *too_long[] = {memset(argument, 'x', sizeof(argument) - 1), NULL};
    touch_in("twice", 100);
    BEGIN("across");
    /* Only the kernel can tell that it fails, so the last lines are written first. */
    CHECK(execve("/bin/sh", (char **)too_long, environ) < 0);
    END("across");
    touch_in("twice", 100);
}

static atomic_int rounds;

static void *churn(void *unused)
{
    for (touch_pages(1);; rounds++)
        touch_in("churn", 2);
    return unused;
}

static void alive(void)
{
    start_thread(churn, NULL);
    while (rounds < 1000)
        usleep(100);
}

static void use_in_handler(int number)
{
    (void)number;
    int error = threadstat_region_begin("handler");
    CHECK(error == THREADSTAT_ERROR_BUSY || (!error && !threadstat_region_end("handler")));
    if (rounds > 1000)
        _exit(0);
}

static void interrupted(void)
{
    CHECK(signal(SIGALRM, use_in_handler) != SIG_ERR);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL) == 0);
    churn(NULL);
}

static void counters_lost(void)
{
    touch_in("before", 10);
    BEGIN("across");
    for (int fd = 3; fd < 2000; fd++)
        SYSTEM_CALL(SYS_close, fd);
    burn_cpu_ms(20);
    END("across");
}

static int first_counter(void)
{
    uint64_t id = 0;
    int fd = 3;
    while (SYSTEM_CALL(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &id) != 0)
        CHECK(++fd < 2000);
    return fd;
}

static void pipe_at_counter(void)
{
    int ends[2];
    char bytes[1000] = "";
    CHECK(pipe(ends) == 0 && write(ends[1], bytes, sizeof(bytes)) == sizeof(bytes));
    BEGIN("across");
    CHECK(SYSTEM_CALL(SYS_dup3, ends[0], first_counter(), 0) > 0);
    usleep(200);
    END("across");
    CHECK(close(ends[1]) == 0 && read(ends[0], bytes, sizeof(bytes)) == sizeof(bytes));
}

/* So quickly that the descriptor is still trusted. */
static void zeros_at_counter(void)
{
    int zeros = open("/dev/zero", O_RDONLY);
    int counter = first_counter();
    touch_in("across", 0);
    BEGIN("across");
    CHECK(SYSTEM_CALL(SYS_dup3, zeros, counter, 0) > 0);
    END("across");
}

static void run_in(const char *name, uint64_t count)
{
    BEGIN(name);
    run_instructions(count);
    END(name);
}

static void *run_nested(void *unused)
{
    run_in("small", 1000000);
    run_in("large", 50000000);
    BEGIN("outer");
    run_in("inner", 2000000);
    END("outer");
    return unused;
}

static void instructions(void)
{
    pthread_t rival = start_thread(run_nested, NULL);
    run_nested(NULL);
    join_thread(rival);
    pid_t child = fork();
    if (child)
        await(child);
    else
        run_in("child", 3000000);
    /* The child of a raw clone has none of the counters' pages, and is not told so. */
    if (child && !(child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))) {
        run_in("small", 1000);
        _exit(0);
    }
    if (child)
        await(child);
}

static long read_calls(void)
{
    char text[512] = "";
    int fd = open("/proc/thread-self/io", O_RDONLY);
    CHECK(read(fd, text, sizeof(text) - 1) > 0 && close(fd) == 0 && strstr(text, "syscr:"));
    return strtol(strstr(text, "syscr:") + strlen("syscr:"), NULL, 10);
}

static void count_reads(void)
{
    touch_in("empty", 0);
    long before = read_calls();
    for (int i = 0; i < 1000; i++)
        touch_in("empty", 0);
    printf("%ld\n", read_calls() - before - 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(nested),       SCENARIO(timed),           SCENARIO(million),
        SCENARIO(names),        SCENARIO(mistakes),        SCENARIO(limits),
        SCENARIO(paused),       SCENARIO(forked),          SCENARIO(delayed),
        SCENARIO(alive),        SCENARIO(failed_exec),     SCENARIO(interrupted),
        SCENARIO(instructions), SCENARIO(count_reads),     SCENARIO(counters_lost),
        SCENARIO(killed),       SCENARIO(pipe_at_counter), SCENARIO(zeros_at_counter),
        SCENARIO(slashed),      SCENARIO(one_each)};
    touch_pages(1);
    return run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
}
