/* Starts a thread, later another, later a process, and ends: each step waits for a file. */
#include <sys/wait.h>

#include "work.h"

static void work_until(const char *file)
{
    while (access(file, F_OK) != 0) {
        touch_pages(10);
        burn_cpu_ms(2);
        sleep_times(5);
    }
}

static void *work(void *name)
{
    name_thread(name);
    work_until("end");
    return NULL;
}

int main(void)
{
    static char names[][16] = {"early", "late", "offspring"};
    alarm(120);
    CHECK(puts("to stdout") >= 0 && fflush(stdout) == 0 && fputs("to stderr\n", stderr) >= 0);
    pthread_t early = start_thread(work, names[0]);
    work_until("thread");
    pthread_t late = start_thread(work, names[1]);
    work_until("process");
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(120);
        work(names[2]);
        return 0;
    }
    join_thread(early);
    join_thread(late);
    CHECK(waitpid(child, NULL, 0) == child);
    puts("the last words");
    return 7;
}
