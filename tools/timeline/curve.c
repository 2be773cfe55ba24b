#include "tools/timeline/curve.h"

#include <math.h>

struct axis axis_of_model(const struct model *model)
{
    struct axis axis = {model->window.set ? model->window.from_ns : 0, model->end_ns};
    if (model->window.set && model->window.to_ns < axis.to_ns)
        axis.to_ns = model->window.to_ns;
    if (axis.to_ns <= axis.from_ns)
        axis.to_ns = axis.from_ns + 1;
    return axis;
}

double axis_place(struct axis axis, int64_t time_ns)
{
    if (time_ns <= axis.from_ns || time_ns >= axis.to_ns)
        return time_ns >= axis.to_ns;
    return (double)(time_ns - axis.from_ns) / (double)(axis.to_ns - axis.from_ns);
}

double axis_bin_ns(struct axis axis)
{
    return (double)(axis.to_ns - axis.from_ns) / CURVE_BINS;
}

void curve_add(struct curve *curve, struct axis axis, const struct gain *gain)
{
    double from = axis_place(axis, gain->from_ns) * CURVE_BINS;
    double to = axis_place(axis, gain->to_ns) * CURVE_BINS;
    if (!gain->amount || from >= to)
        return;
    double per_bin = gain_rate(gain) * axis_bin_ns(axis);
    size_t first = (size_t)from;
    size_t last = (size_t)ceil(to) - 1;
    if (first == last) {
        curve->amounts[first] += per_bin * (to - from);
        return;
    }
    curve->amounts[first] += per_bin * ((double)first + 1 - from);
    curve->amounts[last] += per_bin * (to - (double)last);
    curve->steps[first + 1] += per_bin;
    curve->steps[last] -= per_bin;
    curve->openings[first + 1]++;
    curve->openings[last]--;
}

void curve_finish(struct curve *curve)
{
    double level = 0;
    int32_t open = 0;
    for (size_t bin = 0; bin < CURVE_BINS; bin++) {
        open += curve->openings[bin];
        /* Rounding must not leave a trace where nothing ran: a metric would divide by it. */
        level = open ? fmax(level + curve->steps[bin], 0) : 0;
        curve->amounts[bin] += level;
    }
}

static double span_of_bin(struct axis axis, size_t bin, int64_t span_ns)
{
    return floor(((double)axis.from_ns + ((double)bin + 0.5) * axis_bin_ns(axis)) /
                 (double)span_ns);
}

void curve_coarsen(struct curve *curve, struct axis axis, int64_t span_ns)
{
    for (size_t first = 0, end = 0; first < CURVE_BINS;) {
        double span = span_of_bin(axis, first, span_ns);
        double sum = 0;
        while (end < CURVE_BINS && span_of_bin(axis, end, span_ns) == span)
            sum += curve->amounts[end++];
        for (double mean = sum / (double)(end - first); first < end; first++)
            curve->amounts[first] = mean;
    }
}

void curve_limit(struct curve *curve, const struct curve *limit)
{
    double excess = 0;
    for (size_t bin = CURVE_BINS; bin-- > 0;) {
        double amount = curve->amounts[bin] + excess;
        curve->amounts[bin] = fmin(amount, limit->amounts[bin]);
        excess = amount - curve->amounts[bin];
    }
}

double curve_peak(const struct curve *curve)
{
    double peak = 0;
    for (size_t bin = 0; bin < CURVE_BINS; bin++)
        peak = fmax(peak, curve->amounts[bin]);
    return peak;
}
