/* The mean, range and deviation of several quantities over the repeats of a run. */
#ifndef THREADSTAT_MOMENTS_H
#define THREADSTAT_MOMENTS_H

#include "tools/model/sums.h"

/* Zero-initialise to start. */
struct observations {
    struct moments *moments; /* by quantity */
    size_t size;
};

struct summary {
    struct figure mean; /* exact if every run has the same count */
    struct figure min, max;
    struct figure deviation; /* the sample's standard deviation; missing for one run */
    size_t runs;
};

/* A missing value is left out. */
void observations_add(struct observations *observations, size_t quantity, struct figure value);
size_t observations_count(const struct observations *observations, size_t quantity);
/* Of the quantity's values and so many more zeros, with `marks` added to its own. */
struct summary observations_summary(const struct observations *observations, size_t quantity,
                                    size_t zeros, unsigned marks);
void observations_release(struct observations *observations);

#endif
