/* Counts and sums that grow with the run's columns. record/sums.h does the arithmetic. */
#ifndef THREADSTAT_SUMS_H
#define THREADSTAT_SUMS_H

#include "record/sums.h"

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
/* A column that either lacks is missing from the result. */
void counts_add(struct counts *sum, const struct counts *other);

/* For numbers of calls, which are not negative. */
static inline int64_t add_saturating(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* These keep a sum's columns on the heap. Zero-initialise it to start. */
void sums_add(struct sums *sums, const struct counts *counts);
void sums_merge(struct sums *sums, const struct sums *other);
/* Marks one column, whereas `sums->marks` hold for all. */
void sums_mark(struct sums *sums, size_t column, unsigned marks);
/* Makes the column's sum that of its largest member alone. */
void sums_keep_largest(struct sums *sums, size_t column);
void sums_release(struct sums *sums);

#endif
