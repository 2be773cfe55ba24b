/* On a hybrid CPU: how a thread's time was divided among the kinds of core. Async-signal-safe. */
#ifndef THREADSTAT_CORE_TIMES_H
#define THREADSTAT_CORE_TIMES_H

#include "counters/plan.h"

struct core_times {
    uint64_t on_kind_ns[1 + MAX_CORE_TYPES]; /* by a group's `core_kind`; all of it at 0 */
    uint64_t skew_ns; /* two times that differ by no more are the same, read at different moments */
    unsigned only_kind; /* if one of its groups ran all the time; or 0 */
    bool guessed;       /* another user held a PMU, and nothing shows on which kind of core */
};

/* From the slots of the difference of two readings. `enabled_ns` is the whole time. */
struct core_times core_times_of(const struct plan *plan, const uint64_t *slots,
                                uint64_t enabled_ns);

#endif
