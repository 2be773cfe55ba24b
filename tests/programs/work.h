/* Work of a known size, for the test programs. */
#ifndef THREADSTAT_TESTS_WORK_H
#define THREADSTAT_TESTS_WORK_H

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                                            \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
            _exit(99);                                                              \
        }                                                                           \
    } while (0)

static inline void name_thread(const char *name)
{
    CHECK(prctl(PR_SET_NAME, name) == 0);
}

/* Causes exactly `pages` minor faults. */
static inline void touch_pages(size_t pages)
{
    if (!pages)
        return;
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = pages * page_size;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t page = 0; page < pages; page++)
        ((volatile char *)memory)[page * page_size] = 1;
    munmap(memory, size);
}

/* Causes `times` voluntary context switches, unless the thread is preempted for a whole sleep. */
static inline void sleep_times(long times)
{
    for (long i = 0; i < times; i++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static inline int64_t thread_cpu_ns(void)
{
    struct timespec now;
    CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) == 0);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline void burn_cpu_ms(long ms)
{
    for (int64_t end = thread_cpu_ns() + ms * 1000000; thread_cpu_ns() < end;) {
        for (volatile int i = 0; i < 10000; i++)
            ;
    }
}

/* Runs exactly `count` instructions, which must be even and positive. */
static inline void run_instructions(uint64_t count)
{
    uint64_t rounds = count / 2;
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#else
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc");
#endif
}

static inline pthread_t start_thread(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
    return thread;
}

static inline void join_thread(pthread_t thread)
{
    CHECK(pthread_join(thread, NULL) == 0);
}

#endif
