/*
 * The kernel's clocks, read past libc. A preloaded library such as libfaketime replaces
 * clock_gettime, and its times must not become ours. Async-signal-safe.
 */
#ifndef THREADSTAT_CLOCK_H
#define THREADSTAT_CLOCK_H

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t timespec_ns(const struct timespec *time)
{
    return (uint64_t)time->tv_sec * NS_PER_SECOND + (uint64_t)time->tv_nsec;
}

static inline struct timespec timespec_from_ns(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

/* The vDSO's clock_gettime after the first call, or the system call if there is no vDSO. */
typedef int clock_function(clockid_t clock, struct timespec *time);
extern _Atomic(clock_function *) clock_reader;

/* For clocks that cannot fail. */
static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    atomic_load_explicit(&clock_reader, memory_order_relaxed)(clock, &now);
    return timespec_ns(&now);
}

/* The time between the kernel's ticks, which is also the step of the coarse clocks. */
uint64_t clock_tick_ns(void);

#endif
