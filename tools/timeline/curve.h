/* An amount over time, in a fixed number of equal bins. */
#ifndef THREADSTAT_CURVE_H
#define THREADSTAT_CURVE_H

#include "tools/timeline/gains.h"

enum { CURVE_BINS = 300 };

struct axis {
    int64_t from_ns, to_ns; /* `to_ns` is later */
};

/* The run, or its window. */
struct axis axis_of_model(const struct model *model);
/* From 0 to 1. Times outside the axis are moved to its ends. */
double axis_place(struct axis axis, int64_t time_ns);
double axis_bin_ns(struct axis axis);

/* Zero-initialise to start. */
struct curve {
    double amounts[CURVE_BINS]; /* after curve_finish */
    /* A gain that covers whole bins is kept as a step up and a step down, whatever its length. */
    double steps[CURVE_BINS];
    int32_t openings[CURVE_BINS]; /* how many such gains start in a bin, less those that end */
};

/* Spreads the gain evenly over its span. What lies outside the axis is dropped. */
void curve_add(struct curve *curve, struct axis axis, const struct gain *gain);
void curve_finish(struct curve *curve);
/* Averages a finished curve within each span of `span_ns`, counted from the run's start. */
void curve_coarsen(struct curve *curve, struct axis axis, int64_t span_ns);
/* Where a finished curve exceeds `limit`, moves the excess to the bins before. */
void curve_limit(struct curve *curve, const struct curve *limit);
double curve_peak(const struct curve *curve);

#endif
