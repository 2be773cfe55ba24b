/*
 * Counts, and sums of them that remember what they lack. The exit table and the command both sum
 * and mark through this. Async-signal-safe.
 */
#ifndef THREADSTAT_RECORD_SUMS_H
#define THREADSTAT_RECORD_SUMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "config/formula.h"

/* Why a value is not exact. Every format shows these. */
enum mark {
    MARK_ESTIMATED = 1,  /* scaled, sampled or interpolated */
    MARK_PARTIAL = 2,    /* some of the threads in the sum have no value */
    MARK_INCOMPLETE = 4, /* a thread did not finish, or lines may be absent */
    /* Goes with MARK_INCOMPLETE on a ratio or a metric, which may also be lower than it seems. */
    MARK_EITHER_WAY = 8,
};
/* The marks that have a name, which are the first ones. */
enum { MARK_KINDS = 3 };
/* The name of the mark `1 << i`. */
extern const char *const mark_names[MARK_KINDS];

enum { WHOLE_TIME = 10000 };

struct count {
    int64_t value;
    uint16_t uncovered; /* the part of WHOLE_TIME for which it was not counted */
    uint8_t marks;
    bool present;
};

/* Marks a count that was scaled up from the time for which its counter ran. */
void count_mark_scaled(struct count *count, double running_ns, double enabled_ns);

/* One column of a sum. */
struct column_sum {
    int64_t sum, min, max;
    uint32_t counted;   /* members that had a value */
    uint16_t uncovered; /* the most of any member */
    uint8_t marks;
    bool overflowed;
};

/* Inline, since a report calls it for each count of each thread. */
static inline void column_sum_merge(struct column_sum *sum, const struct column_sum *other)
{
    sum->marks |= other->marks;
    if (!other->counted)
        return;
    if (!sum->counted || other->min < sum->min)
        sum->min = other->min;
    if (!sum->counted || other->max > sum->max)
        sum->max = other->max;
    if (other->uncovered > sum->uncovered)
        sum->uncovered = other->uncovered;
    if (__builtin_add_overflow(sum->sum, other->sum, &sum->sum) || other->overflowed)
        sum->overflowed = true;
    sum->counted += other->counted;
}

static inline void column_sum_add(struct column_sum *sum, struct count count)
{
    if (count.present)
        column_sum_merge(sum, &(struct column_sum){count.value, count.value, count.value, 1,
                                                   count.uncovered, count.marks, false});
}

/* The caller provides the memory of `columns`. Those past `size` have no value. */
struct sums {
    struct column_sum *columns;
    uint32_t members;
    uint16_t size;
    uint8_t marks; /* hold for every column */
};

struct column_sum sums_column(const struct sums *sums, size_t column);
/* `sums` must have as many columns as `other`. */
void sums_merge_in_place(struct sums *sums, const struct sums *other);

/* A count or a metric, ready to be shown. */
struct figure {
    bool present;
    bool whole; /* `integer` holds it exactly */
    unsigned marks;
    int64_t integer;
    double number;
    double coverage; /* of an estimate: the least share of time that was counted */
};

struct figure figure_whole(int64_t integer, unsigned marks);
/* Missing unless finite. */
struct figure figure_real(double number, unsigned marks);
struct figure figure_ratio(struct figure numerator, struct figure denominator);
/* A metric carries the marks of all its inputs, and is missing if one of them is. */
struct figure figure_from_formula(const struct formula *formula, const struct figure *inputs);
struct figure count_value(struct count count);

/* A sum beyond 64 bits is missing. */
struct figure sums_value(const struct sums *sums, size_t column);

/* Over the members that have a value. */
struct spread {
    struct figure min, mean, max, max_over_mean;
};

struct spread sums_spread(const struct sums *sums, size_t column);

#endif
