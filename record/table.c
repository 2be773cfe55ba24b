#include "record/table.h"

#include "base/array.h"
#include "record/grid.h"
#include "record/units.h"

enum { MOST_SHOWN_ROLES = 15 };

enum column_kind { COLUMN_NAME, COLUMN_MEMBERS, COLUMN_SHARE, COLUMN_COUNT, COLUMN_METRIC };
enum row_kind { ROW_HEADINGS, ROW_SUMS, ROW_MAXIMA, ROW_ACCOUNT };

struct layout {
    const struct table *table;
    const struct tally_row *total;
    bool folded;
    struct {
        enum column_kind kind;
        unsigned index;
    } columns[GRID_MOST_COLUMNS];
    size_t column_count;
    struct {
        enum row_kind kind;
        const struct tally_row *tally;
        const struct table_account *account;
    } rows[64];
    size_t row_count;
};

static size_t find_column(const struct plan *plan, const char *name)
{
    size_t column = 0;
    while (column < column_count(plan) && strcmp(column_name(plan, column), name) != 0)
        column++;
    return column;
}

/* Sums over different sets of threads have no meaningful ratio, so a partial input is missing. */
static bool evaluate_metric(const struct plan *plan, const struct metric *metric,
                            const struct tally_row *row, double *result, bool *estimated)
{
    double inputs[FORMULA_MAX_INPUTS];
    for (size_t i = 0; i < formula_input_count(metric->formula); i++) {
        size_t column = find_column(plan, formula_input_name(metric->formula, i));
        if (column == column_count(plan) || row->cells[column].known != row->members)
            return false;
        inputs[i] = (double)row->cells[column].sum;
        *estimated |= row->cells[column].estimated;
    }
    return formula_evaluate(metric->formula, inputs, result);
}

void table_add_metric(struct text *text, const struct plan *plan, const struct metric *metric,
                      const struct tally_row *row)
{
    double result = 0;
    bool estimated = false;
    if (!evaluate_metric(plan, metric, row, &result, &estimated)) {
        text_add(text, "n/a");
        return;
    }
    text_add(text, estimated ? "~" : "");
    (units_is_time(metric->name) ? units_add_time : units_add_ratio)(text, result);
}

static void add_amount(struct text *text, const char *name, uint64_t amount)
{
    (units_is_time(name) ? units_add_time : units_add_count)(text, (double)amount);
}

void table_add_count(struct text *text, const char *name, const struct tally_row *row,
                     size_t column, bool maximum)
{
    const struct tally_cell *cell = &row->cells[column];
    if (!cell->known) {
        text_add(text, "n/a");
        return;
    }
    TEXT_ADD(text, cell->known < row->members ? ">" : "", cell->estimated ? "~" : "");
    add_amount(text, name, maximum ? cell->max : cell->sum);
    if (cell->estimated && !maximum) {
        text_add(text, " (");
        text_add_unsigned(text, (uint64_t)((__uint128_t)cell->running_ns * 100 / cell->enabled_ns));
        text_add(text, "%)");
    }
}

static void add_heading(struct text *text, const struct layout *layout, enum column_kind kind,
                        size_t index)
{
    const struct table *table = layout->table;
    if (kind == COLUMN_METRIC)
        text_add_printable(text, table->settings->metrics[index].name);
    else if (kind == COLUMN_COUNT)
        text_add_printable(text, index < OS_COLUMN_COUNT ? os_columns[index].heading
                                                         : column_name(table->plan, index));
    else if (kind == COLUMN_MEMBERS)
        text_add(text, layout->folded ? "threads" : "tid");
    else
        text_add(text, kind == COLUMN_SHARE ? "share" : "thread");
}

static void add_tally_cell(struct text *text, const struct layout *layout,
                           const struct tally_row *row, bool maxima, enum column_kind kind,
                           size_t index)
{
    const struct table *table = layout->table;
    const struct tally_cell *cpu = &row->cells[OS_CPU_NS];
    uint64_t total_cpu_ns = layout->total->cells[OS_CPU_NS].sum;
    if (kind == COLUMN_NAME)
        text_add(text, maxima ? "  max" : row == layout->total ? "total" : row->name);
    else if (kind == COLUMN_COUNT)
        table_add_count(text, column_name(table->plan, index), row, index, maxima);
    else if (kind == COLUMN_SHARE && total_cpu_ns && cpu->known)
        units_add_percent(text, (double)(maxima ? cpu->max : cpu->sum) / (double)total_cpu_ns);
    else if (kind == COLUMN_METRIC && !maxima)
        table_add_metric(text, table->plan, &table->settings->metrics[index], row);
    else if (kind == COLUMN_MEMBERS && !maxima && (layout->folded || row != layout->total))
        text_add_unsigned(text, layout->folded ? row->members : (uint64_t)row->tid);
}

static void add_cell(struct text *text, size_t row, size_t column, const void *context)
{
    const struct layout *layout = context;
    enum column_kind kind = layout->columns[column].kind;
    size_t index = layout->columns[column].index;
    const struct table_account *account = layout->rows[row].account;
    if (layout->rows[row].kind == ROW_HEADINGS)
        add_heading(text, layout, kind, index);
    else if (!account)
        add_tally_cell(text, layout, layout->rows[row].tally, layout->rows[row].kind == ROW_MAXIMA,
                       kind, index);
    else if (kind == COLUMN_NAME)
        text_add(text, account->label);
    else if (kind == COLUMN_COUNT && index < OS_COLUMN_COUNT && (OS_ACCOUNTED & OS_BIT(index)))
        add_amount(text, os_columns[index].name, account->usage->of[index]);
}

static void append_column(struct layout *layout, enum column_kind kind, size_t index)
{
    layout->columns[layout->column_count].kind = kind;
    layout->columns[layout->column_count++].index = (unsigned)index;
}

static bool is_counted(const struct plan *plan, size_t column)
{
    if (column < OS_COLUMN_COUNT || column == column_count(plan))
        return column < OS_COLUMN_COUNT;
    enum source source = plan->events[column - OS_COLUMN_COUNT].source;
    return source != SOURCE_NONE && source != SOURCE_COMPONENT;
}

static bool is_computable(const struct plan *plan, const struct formula *formula)
{
    for (size_t i = 0; i < formula_input_count(formula); i++) {
        if (!is_counted(plan, find_column(plan, formula_input_name(formula, i))))
            return false;
    }
    return true;
}

static void choose_columns(struct layout *layout)
{
    const struct plan *plan = layout->table->plan;
    const struct settings *settings = layout->table->settings;
    append_column(layout, COLUMN_NAME, 0);
    append_column(layout, COLUMN_MEMBERS, 0);
    append_column(layout, COLUMN_COUNT, OS_CPU_NS);
    append_column(layout, COLUMN_SHARE, 0);
    size_t fixed = layout->column_count;
    for (size_t column = OS_COLUMN_COUNT; column < column_count(plan); column++) {
        if (is_counted(plan, column))
            append_column(layout, COLUMN_COUNT, column);
    }
    unsigned shown =
        OS_BIT(OS_RUN_QUEUE_NS) | OS_BIT(OS_MINOR_FAULTS) | OS_BIT(OS_VOLUNTARY_SWITCHES);
    shown = layout->column_count == fixed ? OS_ALL : shown | settings->os_columns_named;
    for (size_t i = 0; i < settings->metric_count; i++) {
        if (is_computable(plan, settings->metrics[i].formula))
            append_column(layout, COLUMN_METRIC, i);
    }
    if (layout->total->cells[OS_MAJOR_FAULTS].sum == 0)
        shown &= ~OS_BIT(OS_MAJOR_FAULTS) | settings->os_columns_named;
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++) {
        if (column != OS_CPU_NS && (shown & OS_BIT(column)))
            append_column(layout, COLUMN_COUNT, column);
    }
}

static void append_row(struct layout *layout, enum row_kind kind, const struct tally_row *tally,
                       const struct table_account *account)
{
    if (layout->row_count == ARRAY_LENGTH(layout->rows))
        return;
    layout->rows[layout->row_count].kind = kind;
    layout->rows[layout->row_count].tally = tally;
    layout->rows[layout->row_count++].account = account;
}

/* The rows of one kind, by falling CPU time. Returns how many. qsort may allocate. */
static size_t sort_rows(struct tally *tally, enum tally_kind kind, struct tally_row **sorted)
{
    size_t count = 0;
    for (size_t i = 0; i < tally_row_count(tally); i++) {
        struct tally_row *row = tally_row(tally, i);
        if (row->kind != kind)
            continue;
        size_t place = count++;
        for (; place && sorted[place - 1]->cells[OS_CPU_NS].sum < row->cells[OS_CPU_NS].sum;
             place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = row;
    }
    return count;
}

static void choose_rows(struct layout *layout)
{
    const struct table *table = layout->table;
    struct tally_row *sorted[TALLY_MOST_ROLES + 1];
    size_t count = sort_rows(table->tally, layout->folded ? TALLY_ROLE : TALLY_THREAD, sorted);
    for (; layout->folded && count > MOST_SHOWN_ROLES; count--) {
        tally_merge_rows(table->tally, sorted[count - 2], sorted[count - 1]);
        struct text name = TEXT_IN(sorted[count - 2]->name);
        text_add(&name, "(the rest)");
    }
    append_row(layout, ROW_HEADINGS, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        append_row(layout, ROW_SUMS, sorted[i], NULL);
        if (sorted[i]->members > 1)
            append_row(layout, ROW_MAXIMA, sorted[i], NULL);
    }
    append_row(layout, ROW_SUMS, layout->total, NULL);
    for (size_t i = 0; i < table->account_count; i++)
        append_row(layout, ROW_ACCOUNT, NULL, &table->accounts[i]);
}

void table_add_threads(struct text *text, const struct table *table)
{
    struct layout layout;
    layout.table = table;
    layout.total = tally_row(table->tally, 0);
    layout.folded = layout.total->members > TALLY_MOST_THREADS;
    layout.column_count = layout.row_count = 0;
    choose_columns(&layout);
    choose_rows(&layout);
    grid_add(text, &(struct grid){layout.row_count, layout.column_count, 2, add_cell, &layout});
}
