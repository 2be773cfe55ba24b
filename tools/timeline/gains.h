/* From a thread's cumulative readings to what it gained between them, and when. */
#ifndef THREADSTAT_GAINS_H
#define THREADSTAT_GAINS_H

#include "tools/model/model.h"

struct gain {
    bool present; /* the column was read this time */
    /* MARK_ESTIMATED also if the span is much longer than the interval, and so may hide phases. */
    unsigned marks;
    int64_t amount;
    int64_t previous_ns;    /* the column's previous reading; nothing came until `from_ns` */
    int64_t from_ns, to_ns; /* never equal */
};

/* Indexed by column. */
struct gains {
    struct gain *items;
    size_t size;
    bool of_samples; /* false if this one reading covers the thread's whole life */
};

/* Zero-initialise to start. */
struct gain_meter {
    struct map threads;
    struct gains latest;
};

/* Takes what an observer's on_reading gets. The result is valid until the next call. */
const struct gains *gain_meter_read(struct gain_meter *meter, const struct model *model,
                                    const struct thread *thread);
void gain_meter_release(struct gain_meter *meter);

/* The amount per nanosecond. */
static inline double gain_rate(const struct gain *gain)
{
    return (double)gain->amount / (double)(gain->to_ns - gain->from_ns);
}

#endif
