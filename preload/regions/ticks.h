/*
 * The CPU's own counter of real time. It takes one instruction to read, so every call can be timed.
 * Its rate is found by comparing it with the monotonic clock. Async-signal-safe.
 */
#ifndef THREADSTAT_TICKS_H
#define THREADSTAT_TICKS_H

#include <stdint.h>

static inline uint64_t ticks_now(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks = 0;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

/* Under the state lock, before the first tick that is to be converted. */
void ticks_prepare(void);
/* In a forked child, whose clock may be that of another time namespace. */
void ticks_follow_clock(void);

uint64_t ticks_to_ns(uint64_t ticks);
uint64_t ticks_from_ns(uint64_t ns);

#endif
