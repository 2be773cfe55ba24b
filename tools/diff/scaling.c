#include "tools/diff/scaling.h"

#include <math.h>
#include <stdlib.h>

#include "tools/util/cli.h"

/* A value as a number of workers, or else missing. */
static struct figure workers_in(const char *value)
{
    char *end = NULL;
    double number = strtod(value, &end);
    return !*end && number > 0 ? figure_real(number, 0) : (struct figure){0};
}

static struct summary summary_of(const struct side *side, const struct subject *subject,
                                 const char *quantity)
{
    return repeats_summary(&side->repeats, subject, repeats_quantity(&side->repeats, quantity));
}

static void fill_point(const struct scaling *scaling, struct scaling_row *row, size_t value,
                       const struct side *side, const struct subject *subject)
{
    char *const *values = scaling->variable->values;
    struct scaling_point *point = &row->points[value];
    point->elapsed = summary_of(side, subject, QUANTITY_ELAPSED);
    point->cpu_ns = summary_of(side, subject, os_columns[OS_CPU_NS].name).mean;
    point->speedup = speedup_between(&row->points[0].elapsed, &point->elapsed);
    if (value == 0)
        point->speedup.noise = (struct figure){0};
    point->efficiency = figure_ratio(
        point->speedup.factor, figure_ratio(workers_in(values[value]), workers_in(values[0])));
}

/* A region that the first value lacks, as when one thread needs no team, still gets a row. */
static struct scaling_row *region_row(struct scaling *scaling, struct map *rows,
                                      const struct pair *pair)
{
    const struct subject *subject = pair->subjects[pair->subjects[OLD] ? OLD : NEW];
    char *key = must_format("%s:%s", subject->qualifier ? subject->qualifier : "", subject->key);
    void **slot = map_slot(rows, key, strlen(key));
    free(key);
    if (!*slot) {
        struct scaling_row *row = *slot = must_allocate(1, sizeof(*row));
        *row = (struct scaling_row){
            subject->key, subject->label,
            must_allocate(scaling->variable->value_count, sizeof(*row->points))};
        *APPEND(scaling->regions, scaling->region_count) = row;
    }
    return *slot;
}

static double longest_time(const struct scaling_row *row, size_t value_count)
{
    double longest = 0;
    for (size_t i = 0; i < value_count; i++)
        longest = fmax(longest, row->points[i].elapsed.mean.number);
    return longest;
}

static int compare_regions(const void *left, const void *right, void *value_count)
{
    const struct scaling_row *a = *(const struct scaling_row *const *)left;
    const struct scaling_row *b = *(const struct scaling_row *const *)right;
    double a_ns = longest_time(a, *(size_t *)value_count);
    double b_ns = longest_time(b, *(size_t *)value_count);
    return a_ns != b_ns ? COMPARE(b_ns, a_ns) : strverscmp(a->key, b->key);
}

void scaling_build(struct scaling *scaling, const struct request *request,
                   const struct variable *variable, const struct side *sides)
{
    size_t count = variable->value_count;
    *scaling = (struct scaling){
        .variable = variable,
        .command = sides[0].command,
        .total = {"total", "total", must_allocate(count, sizeof(struct scaling_point))}};
    struct map rows = {0};
    for (size_t value = 0; value < count; value++) {
        struct comparison step = {.request = request, .sides = {&sides[0], &sides[value]}};
        comparison_match(&step);
        for (size_t i = 0; i < step.pair_count; i++) {
            const struct pair *pair = &step.pairs[i];
            if (pair->kind == SUBJECT_TOTAL)
                fill_point(scaling, &scaling->total, value, &sides[value], pair->subjects[NEW]);
            else if (pair->kind == SUBJECT_REGION)
                fill_point(scaling, region_row(scaling, &rows, pair), value, &sides[value],
                           pair->subjects[NEW]);
        }
        comparison_release(&step);
    }
    map_clear(&rows, NULL);
    if (scaling->region_count)
        qsort_r(scaling->regions, scaling->region_count, sizeof(void *), compare_regions, &count);
}

void scaling_release(struct scaling *scaling)
{
    for (size_t i = 0; i < scaling->region_count; i++) {
        free(scaling->regions[i]->points);
        free(scaling->regions[i]);
    }
    free(scaling->regions);
    free(scaling->total.points);
}

void scaling_visit(const struct scaling *scaling, point_visitor *visit, void *context)
{
    for (size_t i = 0; i <= scaling->region_count; i++) {
        for (size_t value = 0; value < scaling->variable->value_count; value++)
            visit(context, scaling, i ? scaling->regions[i - 1] : &scaling->total, value);
    }
}

unsigned scaling_point_marks(const struct scaling_point *point)
{
    return point->elapsed.mean.marks | point->cpu_ns.marks | point->speedup.factor.marks;
}

void scaling_fill_table(const struct scaling *scaling, const struct scaling_row *row,
                        struct table *table)
{
    table_add_column(table, scaling->variable->name, TABLE_TEXT, 0);
    table_add_column(table, "elapsed", TABLE_NAMED, 0);
    table_add_column(table, "cpu", TABLE_NUMBER, 0);
    table_add_column(table, "speedup", TABLE_NAMED, 0);
    table_add_column(table, "noise", TABLE_NUMBER, 0);
    table_add_column(table, "efficiency", TABLE_NUMBER, 0);
    for (size_t value = 0; value < scaling->variable->value_count; value++) {
        const struct scaling_point *point = &row->points[value];
        table_add_row(table, STYLE_PLAIN);
        table_add_text(table, scaling->variable->values[value]);
        table_add_value(table, point->elapsed.mean, UNIT_TIME);
        table_add_value(table, point->cpu_ns, UNIT_TIME);
        table_add_value(table, point->speedup.factor, UNIT_RATIO);
        table_add_value(table, point->speedup.noise, UNIT_NOISE);
        table_add_value(table, point->efficiency, UNIT_PERCENT);
    }
}
