/* How much of a difference between two series may be chance. All intervals are at 95%. */
#ifndef THREADSTAT_DIFF_NOISE_H
#define THREADSTAT_DIFF_NOISE_H

#include "tools/view/moments.h"

/*
 * Half of Welch's interval for the difference of the means. A series of one run is taken to vary as
 * much as the other; if both are, the result is missing.
 */
struct figure noise_of_difference(const struct summary *a, const struct summary *b);

/* How many times faster something became. */
struct speedup {
    struct figure factor; /* the old time over the new; missing unless both are positive */
    struct figure noise;  /* half its interval, as a fraction of it; missing without repeats */
    bool beyond_noise;    /* the times differ by more than noise_of_difference */
};

struct speedup speedup_between(const struct summary *old_time, const struct summary *new_time);
/* The lower end of Fieller's interval for `slow` over `fast`, which must differ beyond the noise.
 */
double speedup_at_least(const struct summary *slow, const struct summary *fast);

#endif
