/* The mean, range and deviation of several quantities, from their values in one run after another.
 */
#ifndef THREADSTAT_MOMENTS_H
#define THREADSTAT_MOMENTS_H

#include "tools/model/sums.h"

/* Zero-initialise to start. */
struct observations {
    /* Until a quantity has a second value, the first ones take a quarter of the room. */
    union {
        struct first_value *firsts;
        struct moments *moments;
    };
    uint32_t size;
    bool has_moments;
};

struct summary {
    struct figure mean; /* exact if every run has the same count */
    struct figure min, max;
    struct figure deviation; /* the sample's standard deviation; missing for one run */
    size_t runs;
};

/* `quantity` is below `quantity_count`. A missing value is left out. */
void observations_add(struct observations *observations, size_t quantity, size_t quantity_count,
                      struct figure value);
size_t observations_count(const struct observations *observations, size_t quantity);
/* Of the quantity's values and so many more zeros, with `marks` added to its own. */
struct summary observations_summary(const struct observations *observations, size_t quantity,
                                    size_t zeros, unsigned marks);
void observations_release(struct observations *observations);

#endif
