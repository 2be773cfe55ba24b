#include "tools/model/sums.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/util/cli.h"

const char *const mark_names[MARK_KINDS] = {"estimated", "partial", "incomplete"};

struct count counts_get(const struct counts *counts, size_t column)
{
    return column < counts->size ? counts->items[column] : (struct count){0};
}

struct count *counts_at(struct counts *counts, size_t column)
{
    if (column >= counts->size) {
        counts->items = must_extend(counts->items, counts->size, column + 1, sizeof(struct count));
        counts->size = column + 1;
    }
    return &counts->items[column];
}

static size_t used_size(const struct counts *counts)
{
    size_t size = counts->size;
    while (size && !counts->items[size - 1].present)
        size--;
    return size;
}

struct counts counts_copy(const struct counts *counts)
{
    size_t size = used_size(counts);
    struct counts copy = {must_allocate(size, sizeof(struct count)), size};
    for (size_t i = 0; i < size; i++)
        copy.items[i] = counts->items[i];
    return copy;
}

#define LONE_MISSING INT64_MIN

struct column_sum sums_column(const struct sums *sums, size_t column)
{
    if (column < sums->size && sums->has_tallies)
        return sums->tallies[column];
    if (column >= sums->size || sums->lone[column] == LONE_MISSING)
        return (struct column_sum){0};
    int64_t value = sums->lone[column];
    return (struct column_sum){.sum = value, .min = value, .max = value, .counted = 1};
}

static void make_tallies(struct sums *sums, size_t size)
{
    if (sums->has_tallies && size <= sums->size)
        return;
    size = size > sums->size ? size : sums->size;
    struct column_sum *tallies = must_allocate(size, sizeof(*tallies));
    for (size_t column = 0; column < sums->size; column++)
        tallies[column] = sums_column(sums, column);
    free(sums->tallies);
    sums->tallies = tallies;
    sums->size = (uint16_t)size;
    sums->has_tallies = true;
}

static bool keep_lone(struct sums *sums, const struct counts *counts)
{
    size_t size = used_size(counts);
    for (size_t column = 0; column < size; column++) {
        const struct count *count = &counts->items[column];
        if (count->present && (count->marks || count->uncovered || count->value == LONE_MISSING))
            return false;
    }
    sums->lone = must_allocate(size, sizeof(*sums->lone));
    sums->size = (uint16_t)size;
    for (size_t column = 0; column < size; column++) {
        const struct count *count = &counts->items[column];
        sums->lone[column] = count->present ? count->value : LONE_MISSING;
    }
    return true;
}

static inline void tally_merge(struct column_sum *tally, const struct column_sum *other)
{
    if (!tally->counted || other->min < tally->min)
        tally->min = other->min;
    if (!tally->counted || other->max > tally->max)
        tally->max = other->max;
    if (other->uncovered > tally->uncovered)
        tally->uncovered = other->uncovered;
    if (__builtin_add_overflow(tally->sum, other->sum, &tally->sum) || other->overflowed)
        tally->overflowed = true;
    tally->counted += other->counted;
    tally->marks |= other->marks;
}

void sums_add(struct sums *sums, const struct counts *counts)
{
    if (!sums->members++ && !sums->has_tallies && keep_lone(sums, counts))
        return;
    make_tallies(sums, counts->size);
    for (size_t column = 0; column < counts->size; column++) {
        const struct count *count = &counts->items[column];
        if (count->present)
            tally_merge(&sums->tallies[column],
                        &(struct column_sum){count->value, count->value, count->value, 1,
                                             count->uncovered, count->marks, false});
    }
}

void sums_merge(struct sums *sums, const struct sums *other)
{
    make_tallies(sums, other->size);
    sums->members += other->members;
    sums->marks |= other->marks;
    for (size_t column = 0; column < other->size; column++) {
        struct column_sum tally = sums_column(other, column);
        if (tally.counted)
            tally_merge(&sums->tallies[column], &tally);
    }
}

void sums_keep_largest(struct sums *sums, size_t column)
{
    if (sums->has_tallies && column < sums->size)
        sums->tallies[column].sum = sums->tallies[column].max;
}

void sums_release(struct sums *sums)
{
    free(sums->tallies);
    *sums = (struct sums){0};
}

struct figure figure_whole(int64_t integer, unsigned marks)
{
    return (struct figure){true, true, marks, integer, (double)integer, 1};
}

struct figure figure_real(double number, unsigned marks)
{
    if (!isfinite(number))
        return (struct figure){0};
    return (struct figure){.present = true, .marks = marks, .number = number, .coverage = 1};
}

struct figure figure_ratio(struct figure numerator, struct figure denominator)
{
    if (!numerator.present || !denominator.present || denominator.number == 0)
        return (struct figure){0};
    return figure_real(numerator.number / denominator.number, numerator.marks | denominator.marks);
}

struct figure count_value(struct count count)
{
    if (!count.present)
        return (struct figure){0};
    struct figure value = figure_whole(count.value, count.marks);
    value.coverage = (double)(WHOLE_TIME - count.uncovered) / WHOLE_TIME;
    return value;
}

struct figure sums_value(const struct sums *sums, size_t column)
{
    struct column_sum tally = sums_column(sums, column);
    unsigned marks = tally.marks | sums->marks | (tally.counted < sums->members ? MARK_PARTIAL : 0);
    return count_value((struct count){tally.sum, tally.uncovered, (uint8_t)marks,
                                      tally.counted && !tally.overflowed});
}

struct spread sums_spread(const struct sums *sums, size_t column)
{
    struct figure sum = sums_value(sums, column);
    if (!sum.present)
        return (struct spread){0};
    struct column_sum tally = sums_column(sums, column);
    struct spread spread = {
        .min = figure_whole(tally.min, sum.marks),
        .mean = figure_real(sum.number / tally.counted, sum.marks),
        .max = figure_whole(tally.max, sum.marks),
    };
    spread.max_over_mean = figure_ratio(spread.max, spread.mean);
    return spread;
}
