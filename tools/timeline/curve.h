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
    /* Whole bins are kept as steps up and down, so that a long gain costs no more than a short. */
    double steps[CURVE_BINS];
    int32_t openings[CURVE_BINS];
};

/* Spreads the gain evenly over its span. What lies outside the axis is dropped. */
void curve_add(struct curve *curve, struct axis axis, const struct gain *gain);
void curve_finish(struct curve *curve);
/* Then: evens it out within each span of `span_ns`, counted from the run's start. */
void curve_coarsen(struct curve *curve, struct axis axis, int64_t span_ns);
/* Then: moves whatever exceeds `limit` in a bin to the bins before it. */
void curve_limit(struct curve *curve, const struct curve *limit);
double curve_peak(const struct curve *curve);

#endif
