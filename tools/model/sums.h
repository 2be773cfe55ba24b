/* Counts, and sums of them that remember what they lack. */
#ifndef THREADSTAT_SUMS_H
#define THREADSTAT_SUMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Why a value is not exact. Every format shows these. */
enum mark {
    MARK_ESTIMATED = 1,  /* scaled, sampled or interpolated */
    MARK_PARTIAL = 2,    /* some of the threads in the sum have no value */
    MARK_INCOMPLETE = 4, /* a thread did not finish, or lines may be absent */
};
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

/* Indexed by column. Columns past `size` are missing. */
struct counts {
    struct count *items;
    size_t size;
};

struct count counts_get(const struct counts *counts, size_t column);
/* Grows as needed. */
struct count *counts_at(struct counts *counts, size_t column);
/* Without the missing ones at the end. Free its `items`. */
struct counts counts_copy(const struct counts *counts);

/* For numbers of calls, which are not negative. */
static inline int64_t add_saturating(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* One column of a sum. */
struct column_sum {
    int64_t sum, min, max;
    uint32_t counted;   /* members that had a value */
    uint16_t uncovered; /* the most of any member */
    uint8_t marks;
    bool overflowed;
};

/* Zero-initialise to start. */
struct sums {
    /* Many rows are of one thread, whose exact counts take a quarter of the room of tallies. */
    union {
        int64_t *lone;
        struct column_sum *tallies;
    };
    uint32_t members;
    uint16_t size;
    uint8_t marks; /* hold for every column */
    bool has_tallies;
};

void sums_add(struct sums *sums, const struct counts *counts);
void sums_merge(struct sums *sums, const struct sums *other);
/* Makes the column's sum that of its largest member alone. */
void sums_keep_largest(struct sums *sums, size_t column);
struct column_sum sums_column(const struct sums *sums, size_t column);
void sums_release(struct sums *sums);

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
struct figure count_value(struct count count);

/* A sum beyond 64 bits is missing. */
struct figure sums_value(const struct sums *sums, size_t column);

/* Over the members that have a value. */
struct spread {
    struct figure min, mean, max, max_over_mean;
};

struct spread sums_spread(const struct sums *sums, size_t column);

#endif
