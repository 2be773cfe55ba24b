#include "record/sums.h"

#include <math.h>

const char *const mark_names[MARK_KINDS] = {"estimated", "partial", "incomplete"};

void count_mark_scaled(struct count *count, double running_ns, double enabled_ns)
{
    count->marks |= MARK_ESTIMATED;
    if (running_ns >= 0 && running_ns < enabled_ns)
        count->uncovered = (uint16_t)(WHOLE_TIME - (int)(WHOLE_TIME * running_ns / enabled_ns));
}

struct column_sum sums_column(const struct sums *sums, size_t column)
{
    return column < sums->size ? sums->columns[column] : (struct column_sum){0};
}

void sums_merge_in_place(struct sums *sums, const struct sums *other)
{
    sums->members += other->members;
    sums->marks |= other->marks;
    for (size_t column = 0; column < other->size; column++)
        column_sum_merge(&sums->columns[column], &other->columns[column]);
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

static unsigned marks_of_quotient(unsigned marks)
{
    return marks & MARK_INCOMPLETE ? marks | MARK_EITHER_WAY : marks;
}

struct figure figure_ratio(struct figure numerator, struct figure denominator)
{
    if (!numerator.present || !denominator.present || denominator.number == 0)
        return (struct figure){0};
    return figure_real(numerator.number / denominator.number,
                       marks_of_quotient(numerator.marks | denominator.marks));
}

struct figure figure_from_formula(const struct formula *formula, const struct figure *inputs)
{
    double numbers[FORMULA_MAX_INPUTS];
    struct figure result = figure_real(0, 0);
    for (size_t i = 0; i < formula_input_count(formula); i++) {
        if (!inputs[i].present)
            return (struct figure){0};
        numbers[i] = inputs[i].number;
        result.marks |= marks_of_quotient(inputs[i].marks);
        if (inputs[i].coverage < result.coverage)
            result.coverage = inputs[i].coverage;
    }
    return formula_evaluate(formula, numbers, &result.number) ? result : (struct figure){0};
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
    struct column_sum sum = sums_column(sums, column);
    unsigned marks = sum.marks | sums->marks | (sum.counted < sums->members ? MARK_PARTIAL : 0);
    return count_value(
        (struct count){sum.sum, sum.uncovered, (uint8_t)marks, sum.counted && !sum.overflowed});
}

struct spread sums_spread(const struct sums *sums, size_t column)
{
    struct figure value = sums_value(sums, column);
    if (!value.present)
        return (struct spread){0};
    struct column_sum sum = sums_column(sums, column);
    struct spread spread = {
        .min = figure_whole(sum.min, value.marks),
        .mean = figure_real(value.number / sum.counted, value.marks),
        .max = figure_whole(sum.max, value.marks),
    };
    spread.max_over_mean = figure_ratio(spread.max, spread.mean);
    return spread;
}
