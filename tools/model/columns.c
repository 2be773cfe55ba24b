#include "tools/model/columns.h"

#include <stdlib.h>

#include "base/spelling.h"
#include "record/units.h"
#include "tools/util/cli.h"

/* Looked up again only when there are new columns. */
struct metric_inputs {
    size_t known_columns;
    const struct column *items[];
};

struct column *columns_add(struct columns *columns, const char *name)
{
    struct column *column = map_get(&columns->by_name, name, strlen(name));
    if (column)
        column->hides_count = column->kind == COLUMN_METRIC;
    if (column || columns->count == MAX_COLUMNS)
        return column;
    column = must_allocate(1, sizeof(*column));
    column->index = columns->count;
    column->kind = COLUMN_EVENT;
    column->name = column->heading = map_intern(&columns->strings, name);
    column->unit = unit_named(name, false);
    column->is_time = units_is_time(name);
    int optional = os_column_find_optional(name);
    if (optional >= 0 && !columns->optional[optional]) {
        columns->optional[optional] = column;
        column->heading = os_columns[optional].heading;
        column->kind = optional == OS_PEAK_RSS_BYTES ? COLUMN_PEAK : COLUMN_EVENT;
    }
    column->may_not_apply =
        optional == OS_MPI_NS || optional == OS_OMP_SERIAL_NS || optional == OS_OMP_SPIN_NS;
    column->grows_asleep = column->index == OS_WALL_NS || optional == OS_BLOCKED_NS ||
                           os_column_is_wait(optional) || optional == OS_MPI_NS;
    *map_slot(&columns->by_name, name, strlen(name)) = column;
    *APPEND(columns->items, columns->count) = column;
    return column;
}

void columns_init(struct columns *columns)
{
    *columns = (struct columns){0};
    for (size_t i = 0; i < OS_COLUMN_COUNT; i++) {
        struct column *column = columns_add(columns, os_columns[i].name);
        column->kind = COLUMN_OS;
        column->heading = os_columns[i].heading;
    }
}

void columns_release(struct columns *columns)
{
    map_clear(&columns->by_name, free);
    map_clear(&columns->strings, NULL);
    arena_release(&columns->formulas);
    free(columns->items);
}

struct column *columns_add_metric(struct columns *columns, const char *name, const char *formula,
                                  struct formula_error *error)
{
    struct column *column = map_get(&columns->by_name, name, strlen(name));
    if (column && column->kind == COLUMN_METRIC)
        return column;
    bool is_taken = column || os_column_find_optional(name) >= 0;
    if (is_taken || columns->count == MAX_COLUMNS) {
        *error = (struct formula_error){1, is_taken ? "a count has that name" : "too many metrics"};
        return NULL;
    }
    const struct formula *parsed = formula_parse(&columns->formulas, formula, error);
    if (!parsed)
        return NULL;
    column = columns_add(columns, name);
    column->kind = COLUMN_METRIC;
    column->unit = unit_named(name, true);
    column->formula = parsed;
    column->inputs = must_exist(
        arena_alloc(&columns->formulas,
                    sizeof(*column->inputs) + formula_input_count(parsed) * sizeof(void *)));
    column->formula_text = map_intern(&columns->strings, formula);
    return column;
}

void columns_add_reason(struct columns *columns, struct column *column, const char *reason)
{
    for (size_t i = 0; i < column->reason_count; i++) {
        if (strcmp(column->reasons[i], reason) == 0)
            return;
    }
    if (column->reason_count < MAX_REASONS)
        column->reasons[column->reason_count++] = map_intern(&columns->strings, reason);
}

const struct column *columns_find(const struct columns *columns, const char *typed)
{
    const struct column *exact = map_get(&columns->by_name, typed, strlen(typed));
    for (size_t i = 0; !exact && i < columns->count; i++) {
        const struct column *column = columns->items[i];
        if (spelling_same(typed, column->name) || spelling_same(typed, column->heading))
            return column;
    }
    return exact;
}

const struct column *columns_require(const struct columns *columns, const char *typed,
                                     const char *place)
{
    const struct column *column = columns_find(columns, typed);
    if (column)
        return column;
    char buffer[600];
    struct text known = TEXT_IN(buffer);
    struct spelling spelling = {.typed = typed};
    for (size_t i = 0; i < columns->count; i++) {
        spelling_offer(&spelling, columns->items[i]->name);
        TEXT_ADD(&known, i ? ", " : "", columns->items[i]->name);
    }
    if (*spelling.nearest)
        cli_warn("%s: the record has no '%s'; did you mean '%s'?", place, typed, spelling.nearest);
    else
        cli_warn("%s: the record has no '%s'; it has %s%s", place, typed, buffer,
                 known.overflowed ? "..." : "");
    return NULL;
}

const struct column *columns_input(const struct columns *columns, const struct column *metric,
                                   size_t place)
{
    struct metric_inputs *inputs = metric->inputs;
    if (inputs->known_columns != columns->count) {
        inputs->known_columns = columns->count;
        for (size_t i = 0; i < formula_input_count(metric->formula); i++)
            inputs->items[i] = columns_find(columns, formula_input_name(metric->formula, i));
    }
    return inputs->items[place];
}

static struct figure count_of(const struct column *column, const struct sums *sums,
                              struct count peak)
{
    if (column && column->kind == COLUMN_PEAK)
        return count_value(peak);
    if (!column || !column_is_summed(column))
        return (struct figure){0};
    struct figure value = sums_value(sums, column->index);
    if (column->may_not_apply && !column->reason_count)
        value.marks &= ~MARK_PARTIAL;
    return value;
}

struct figure columns_value_with_peak(const struct columns *columns, const struct column *column,
                                      const struct sums *sums, struct count peak)
{
    if (column->kind != COLUMN_METRIC)
        return count_of(column, sums, peak);
    struct figure inputs[FORMULA_MAX_INPUTS];
    for (size_t i = 0; i < formula_input_count(column->formula); i++)
        inputs[i] = count_of(columns_input(columns, column, i), sums, peak);
    return figure_from_formula(column->formula, inputs);
}

struct figure columns_value(const struct columns *columns, const struct column *column,
                            const struct sums *sums)
{
    return columns_value_with_peak(columns, column, sums, (struct count){0});
}
