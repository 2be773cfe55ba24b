/* The kernel's figures for children that were waited for, as OS columns. */
#ifndef THREADSTAT_RECORD_USAGE_H
#define THREADSTAT_RECORD_USAGE_H

#include <sys/resource.h>

#include "base/system.h"
#include "counters/os.h"

static inline uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * NS_PER_US;
}

/* Real time and the run queue stay 0. */
static inline struct usage usage_from_kernel(const struct rusage *usage)
{
    return (struct usage){{
        [OS_CPU_NS] = timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime),
        [OS_USER_NS] = timeval_ns(usage->ru_utime),
        [OS_SYSTEM_NS] = timeval_ns(usage->ru_stime),
        [OS_MINOR_FAULTS] = (uint64_t)usage->ru_minflt,
        [OS_MAJOR_FAULTS] = (uint64_t)usage->ru_majflt,
        [OS_VOLUNTARY_SWITCHES] = (uint64_t)usage->ru_nvcsw,
        [OS_INVOLUNTARY_SWITCHES] = (uint64_t)usage->ru_nivcsw,
    }};
}

#endif
