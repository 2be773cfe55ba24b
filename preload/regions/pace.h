/* Keeping the cost of measuring within a share of a thread's time. */
#ifndef THREADSTAT_PACE_H
#define THREADSTAT_PACE_H

#include <stdint.h>

/* Zero-initialise to start. */
struct pace {
    int64_t spent_ns; /* of what it may have saved up; any more is a debt */
    uint64_t updated_ns;
    uint64_t random;
};

/*
 * Books a cost, of which a nanosecond is earned in each `earning_ns`. Returns how long it will take
 * to earn what is owed, or 0. The answer varies by chance, so as not to fall in step with a loop.
 */
uint64_t pace_spend(struct pace *pace, uint64_t cost_ns, uint64_t earning_ns, uint64_t now_ns);

/* How long something has taken in the last few tenths of a second. Zero-initialise to start. */
struct recent {
    uint64_t ns;
    uint64_t count;
};

void recent_add(struct recent *recent, uint64_t ns, uint64_t count);

/* Never 0, and very long while nothing is known. */
static inline uint64_t recent_mean_ns(const struct recent *recent)
{
    return recent->count ? recent->ns / recent->count + 1 : UINT64_MAX;
}

#endif
