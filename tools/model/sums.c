#include "tools/model/sums.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli.h"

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

static void make_room(struct sums *sums, size_t size)
{
    if (size > sums->size) {
        sums->tallies = must_extend(sums->tallies, sums->size, size, sizeof(struct column_sum));
        sums->size = (uint32_t)size;
    }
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
    make_room(sums, counts->size);
    sums->members++;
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
    make_room(sums, other->size);
    sums->members += other->members;
    sums->marks |= other->marks;
    for (size_t column = 0; column < other->size; column++) {
        if (other->tallies[column].counted)
            tally_merge(&sums->tallies[column], &other->tallies[column]);
    }
}

struct column_sum sums_column(const struct sums *sums, size_t column)
{
    return column < sums->size ? sums->tallies[column] : (struct column_sum){0};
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
