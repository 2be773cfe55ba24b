/* In a pid namespace of its own: a thread of libc's gets the tid of one that was counted. */
#include <time.h>

#include "tests/programs/stage.h"

static pid_t first_tid;

static void *note_tid(void *name)
{
    first_tid = (pid_t)syscall(SYS_gettid);
    return work_as(name);
}

static void stay(union sigval name)
{
    CHECK(syscall(SYS_gettid) == first_tid);
    work_and_stay(name.sival_ptr);
}

int main(void)
{
    CHECK(sem_init(&worked, 0, 0) == 0);
    timer_t timer = NULL;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = stay,
                             .sigev_value.sival_ptr = (void *)"second:900"};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    join_thread(start_thread(note_tid, (void *)"first:400"));
    while (syscall(SYS_tgkill, getpid(), first_tid, 0) == 0)
        sleep_times(1);
    /* The kernel gives a thread's start only to within a tick. */
    sleep_times(30);

    FILE *last = fopen("/proc/sys/kernel/ns_last_pid", "w");
    if (!last || fprintf(last, "%d", first_tid - 1) < 0 || fclose(last) != 0)
        return 77;
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    await(&worked);
    return 0;
}
