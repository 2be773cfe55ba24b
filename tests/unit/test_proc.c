#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "counters/os.h"
#include "counters/placement.h"

static void reads_another_process(void **state)
{
    (void)state;
    static char bytes[12345];
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_NAME, "a) R 7 (b");
        _exit(write(open("/dev/null", O_WRONLY), bytes, sizeof(bytes)) > 0 ? 3 : 1);
    }
    siginfo_t info;
    assert_int_equal(waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT), 0);

    struct proc_task task = {.pid = pid, .tid = pid};
    struct proc_stat stat;
    assert_true(proc_read_stat(&task, &stat));
    assert_string_equal(stat.name, "a) R 7 (b");
    assert_int_equal(stat.state, 'Z');
    assert_int_equal(stat.parent, getpid());
    assert_int_equal(stat.exit_signal, SIGCHLD);
    assert_int_equal(WEXITSTATUS(stat.wait_status), 3);
    /* Only root may read the `io` of a zombie. */
    uint64_t slots[OS_SLOT_LIMIT] = {0};
    if (os_read_io(&task, slots))
        assert_int_equal(slots[OS_WRITTEN_BYTES], sizeof(bytes));

    waitpid(pid, NULL, 0);
    assert_false(proc_read_stat(&task, &stat));
}

static const char *fake_content;

static long read_fake(const struct proc_task *task, const char *file, char *buffer, size_t size)
{
    (void)task;
    (void)file;
    return snprintf(buffer, size, "%s", fake_content);
}

static void knows_a_title_by_the_first_word(void **state)
{
    (void)state;
    struct proc_task task = {.read = read_fake};
    char title[PROC_TITLE_SIZE];
    fake_content = "postgres: walwriter   ";
    assert_true(proc_read_title(&task, "/usr/bin/postgres", title));
    assert_string_equal(title, "postgres: walwriter");
    assert_true(proc_read_title(&task, NULL, title));
    fake_content = "/opt/my app/run";
    assert_false(proc_read_title(&task, "/opt/my app/run", title));
    assert_false(proc_read_title(&task, NULL, title));
}

static void placement_follows_the_affinity(void **state)
{
    (void)state;
    int cpu = sched_getcpu();
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    assert_int_equal(sched_setaffinity(0, sizeof(only), &only), 0);
    char expected[16];
    snprintf(expected, sizeof(expected), "%d", cpu);

    struct placement own;
    struct placement seen;
    struct proc_stat stat;
    placement_read_own(&own);
    assert_true(proc_read_stat(&(struct proc_task){0}, &stat));
    placement_read(getpid(), stat.last_cpu, &seen);
    assert_string_equal(own.cpus, expected);
    assert_string_equal(seen.cpus, expected);
    assert_int_equal(own.last_cpu, cpu);
    assert_int_equal(seen.last_cpu, cpu);
    assert_true(seen.node == own.node || seen.node == -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_another_process),
        cmocka_unit_test(knows_a_title_by_the_first_word),
        cmocka_unit_test(placement_follows_the_affinity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
