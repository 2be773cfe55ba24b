/* What the scenarios that are compared with a bare run share. See tests/support/unharmed.py. */
#ifndef THREADSTAT_TESTS_STAGE_H
#define THREADSTAT_TESTS_STAGE_H

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/programs/scenario.h"

static char **arguments;

/* Takes a name such as "worker:500", and touches that many pages. */
static inline void *work_as(void *name)
{
    name_thread(name);
    touch_pages(strtoul(strchr(name, ':') + 1, NULL, 10));
    return NULL;
}

static inline void work(const char *name)
{
    work_as((void *)name);
}

static inline void run_worker(const char *name)
{
    join_thread(start_thread(work_as, (void *)name));
}

static inline void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        ;
}

static inline _Noreturn void sleep_for_good(void)
{
    for (;;)
        pause();
}

static inline void mask_all_signals(int how)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(how, &all, NULL) == 0);
}

static sem_t worked;

static inline void *work_and_stay(void *name)
{
    mask_all_signals(SIG_BLOCK);
    work_as(name);
    sem_post(&worked);
    sleep_for_good();
}

/* Leaves a thread that has done its work, blocks all signals and never ends. */
static inline void leave_worker(const char *name)
{
    start_thread(work_and_stay, (void *)name);
    await(&worked);
}

static inline void *do_nothing(void *unused)
{
    return unused;
}

static inline void *churn_threads(void *unused)
{
    for (;;)
        join_thread(start_thread(do_nothing, unused));
    return unused;
}

static inline int wait_for(pid_t child)
{
    int status = 0;
    CHECK(child > 0);
    while (waitpid(child, &status, 0) != child)
        CHECK(errno == EINTR);
    return status;
}

static inline long number_argument(int index)
{
    CHECK(arguments[index]);
    return strtol(arguments[index], NULL, 10);
}

static inline void set_limit(int resource, rlim_t value)
{
    CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

/* "work NAME", for a program that another one starts. */
static inline void work_as_told(void)
{
    work(arguments[2]);
}

static inline void set_stage(int argc, char **argv)
{
    arguments = argv;
    CHECK(argc > 1 && sem_init(&worked, 0, 0) == 0);
}

#endif
