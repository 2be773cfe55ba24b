/* The coarse monotonic clock, straight from the kernel's vDSO: libc's wrapper adds half again. */
#ifndef THREADSTAT_COARSE_H
#define THREADSTAT_COARSE_H

#include <stdatomic.h>

#include "base/system.h"

typedef int clock_function(clockid_t clock, struct timespec *time);

extern _Atomic(clock_function *) coarse_reader;

/* By each thread, before it uses the others. */
void coarse_prepare(void);
/* By how much the clock moves at a time. */
uint64_t coarse_tick_ns(void);

static inline uint64_t coarse_now_ns(void)
{
    struct timespec now;
    atomic_load_explicit(&coarse_reader, memory_order_relaxed)(CLOCK_MONOTONIC_COARSE, &now);
    return timespec_ns(&now);
}

#endif
