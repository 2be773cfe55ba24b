#include "record/exit_table.h"

#include <alloca.h>

#include "base/array.h"
#include "record/format.h"
#include "record/layout.h"
#include "record/table.h"

enum field_kind {
    FIELD_COUNT,
    FIELD_METRIC,
    FIELD_TID,
    FIELD_THREADS,
    FIELD_CALLS,
    FIELD_ELAPSED,
    FIELD_SHARE,
    FIELD_MIN,
    FIELD_MEAN,
    FIELD_MAX,
    FIELD_MAX_OVER_MEAN,
    FIELD_WAIT,
    FIELD_SAVING,
};

struct field {
    uint16_t kind;
    uint16_t index; /* of the count or the metric */
};

enum row_kind { ROW_OWN, ROW_REST, ROW_TOTAL, ROW_ACCOUNT };

struct builder {
    const struct exit_table *source;
    enum totals_kind kind;
    struct table table;
    struct field *fields;
    size_t field_count;

    const struct totals_row *shown[USUAL_THREAD_ROWS]; /* those with the most CPU time, in order */
    size_t shown_count;
    struct totals_row rest;
    size_t rest_count;
};

static int64_t cpu_ns_of(const struct totals_row *row)
{
    return sums_column(&row->sums, OS_CPU_NS).sum;
}

/* A report breaks ties in the same way. */
static bool comes_before(const struct totals_row *a, const struct totals_row *b)
{
    if (cpu_ns_of(a) != cpu_ns_of(b))
        return cpu_ns_of(a) > cpu_ns_of(b);
    int order = strverscmp(a->name, b->name);
    return order ? order < 0 : a->tid < b->tid;
}

static void add_to_rest(struct builder *builder, const struct totals_row *row)
{
    builder->rest_count++;
    builder->rest.threads += row->threads;
    sums_merge_in_place(&builder->rest.sums, &row->sums);
}

/* By insertion, since qsort may allocate. */
static void choose_rows(struct builder *builder, size_t most)
{
    const struct exit_totals *totals = builder->source->totals;
    const struct totals_row **shown = builder->shown;
    for (const struct totals_row *row = NULL;
         (row = exit_totals_next(totals, builder->kind, row));) {
        if (builder->shown_count == most && !comes_before(row, shown[most - 1])) {
            add_to_rest(builder, row);
            continue;
        }
        if (builder->shown_count == most)
            add_to_rest(builder, shown[--builder->shown_count]);
        size_t place = builder->shown_count++;
        for (; place && comes_before(row, shown[place - 1]); place--)
            shown[place] = shown[place - 1];
        shown[place] = row;
    }
}

static void append_field(struct builder *builder, struct field field, const char *heading,
                         unsigned spare)
{
    builder->fields[builder->field_count++] = field;
    bool is_cpu = field.kind == FIELD_COUNT && field.index == OS_CPU_NS;
    table_add_column(&builder->table, heading, is_cpu ? TABLE_NAMED : TABLE_NUMBER, spare);
}

static void add_field(struct builder *builder, enum field_kind kind, unsigned spare)
{
    static const char headings[][12] = {
        [FIELD_TID] = "tid",         [FIELD_THREADS] = "threads",
        [FIELD_CALLS] = "calls",     [FIELD_SHARE] = "share",
        [FIELD_MIN] = "min",         [FIELD_MEAN] = "mean",
        [FIELD_MAX] = "max",         [FIELD_MAX_OVER_MEAN] = "max/mean",
        [FIELD_WAIT] = "waiting",    [FIELD_SAVING] = "saving",
        [FIELD_ELAPSED] = "elapsed",
    };
    append_field(builder, (struct field){kind, OS_CPU_NS}, headings[kind], spare);
}

static const char *count_name(const struct plan *plan, size_t column)
{
    return column == exit_totals_mpi_column(plan) ? os_columns[OS_MPI_NS].name
                                                  : column_name(plan, column);
}

static const char *count_heading(const struct plan *plan, size_t column)
{
    const char *name = count_name(plan, column);
    int os_column = column < OS_COLUMN_COUNT ? (int)column : os_column_find_optional(name);
    return os_column < 0 ? name : os_columns[os_column].heading;
}

/* A count that is already there keeps its place. */
static void add_count_field(struct builder *builder, size_t column, unsigned spare)
{
    for (size_t i = 0; i < builder->field_count; i++) {
        if (builder->fields[i].kind == FIELD_COUNT && builder->fields[i].index == column)
            return;
    }
    const char *heading = count_heading(builder->source->plan, column);
    append_field(builder, (struct field){FIELD_COUNT, (uint16_t)column}, heading, spare);
}

static void add_leading_fields(struct builder *builder)
{
    enum totals_kind kind = builder->kind;
    const char *heading = kind == TOTALS_REGION ? "region" : "name";
    table_add_column(&builder->table, kind == TOTALS_THREAD ? "thread" : heading, TABLE_TEXT, 0);
    add_field(builder, kind == TOTALS_THREAD ? FIELD_TID : FIELD_THREADS, SPARE_NEVER);
    if (kind == TOTALS_REGION) {
        add_field(builder, FIELD_CALLS, SPARE_NEVER);
        add_field(builder, FIELD_ELAPSED, SPARE_WALL);
    }
    if (kind != TOTALS_ROLE)
        add_count_field(builder, OS_WALL_NS, SPARE_WALL);
    add_count_field(builder, OS_CPU_NS, SPARE_NEVER);
    if (kind != TOTALS_REGION && builder->shown_count > 1)
        add_field(builder, FIELD_SHARE, SPARE_NEVER);
    if (kind == TOTALS_THREAD)
        return;
    add_field(builder, FIELD_MIN, SPARE_SPREAD);
    add_field(builder, FIELD_MEAN, SPARE_SPREAD);
    add_field(builder, FIELD_MAX, SPARE_SPREAD);
    add_field(builder, FIELD_MAX_OVER_MEAN, SPARE_NEVER);
    if (kind == TOTALS_REGION) {
        add_field(builder, FIELD_WAIT, SPARE_NEVER);
        add_field(builder, FIELD_SAVING, SPARE_NEVER);
    }
}

static void choose_fields(struct builder *builder)
{
    const struct settings *settings = builder->source->settings;
    add_leading_fields(builder);
    for (size_t column = 0; column <= exit_totals_mpi_column(builder->source->plan); column++) {
        if (column >= OS_COLUMN_COUNT || (settings->os_columns_named & OS_BIT(column)))
            add_count_field(builder, column, SPARE_NEVER);
    }
    for (size_t i = 0; i < settings->metric_count; i++)
        append_field(builder, (struct field){FIELD_METRIC, (uint16_t)i}, settings->metrics[i].name,
                     SPARE_NEVER);
    const struct sums *total = &exit_totals_sum(builder->source->totals)->sums;
    for (size_t i = 0; i < ARRAY_LENGTH(usual_columns); i++) {
        const struct usual_column *usual = &usual_columns[i];
        if (!usual->only_if_not_zero ||
            (builder->kind != TOTALS_REGION && sums_column(total, usual->column).sum))
            add_count_field(builder, usual->column, usual->spare);
    }
}

static struct figure metric_value(const struct plan *plan, const struct metric *metric,
                                  const struct sums *sums)
{
    struct figure inputs[FORMULA_MAX_INPUTS];
    for (size_t i = 0; i < formula_input_count(metric->formula); i++) {
        const char *name = formula_input_name(metric->formula, i);
        size_t column = 0;
        while (column < column_count(plan) && strcmp(column_name(plan, column), name) != 0)
            column++;
        bool is_mpi = strcmp(name, os_columns[OS_MPI_NS].name) == 0;
        inputs[i] = sums_value(sums, is_mpi ? exit_totals_mpi_column(plan) : column);
    }
    return figure_from_formula(metric->formula, inputs);
}

/* Whether the field means anything in such a row. Where it does not, the cell is blank. */
static bool applies(struct field field, const struct totals_row *row, enum row_kind kind)
{
    switch (field.kind) {
    case FIELD_COUNT:
        return kind != ROW_ACCOUNT || sums_column(&row->sums, field.index).counted;
    case FIELD_METRIC:
    case FIELD_THREADS:
        return kind != ROW_ACCOUNT;
    case FIELD_SHARE:
        return kind == ROW_OWN || kind == ROW_REST;
    case FIELD_TID:
    case FIELD_CALLS:
    case FIELD_ELAPSED:
        return kind == ROW_OWN;
    case FIELD_WAIT:
    case FIELD_SAVING:
        return row->region.wait_ns.counted;
    default:
        return kind == ROW_OWN && row->threads > 1;
    }
}

static void add_spread_cell(struct table *table, enum field_kind kind, const struct sums *sums)
{
    struct spread cpu = sums_spread(sums, OS_CPU_NS);
    if (kind == FIELD_MAX_OVER_MEAN)
        table_add_value(table, cpu.max_over_mean, UNIT_RATIO);
    else if (kind == FIELD_SAVING && cpu.max.present)
        table_add_value(table, figure_real(cpu.max.number - cpu.mean.number, cpu.max.marks),
                        UNIT_TIME);
    else if (kind == FIELD_MEAN)
        table_add_value(table, cpu.mean, UNIT_TIME);
    else
        table_add_value(table, kind == FIELD_MIN ? cpu.min : cpu.max, UNIT_TIME);
}

static struct figure region_elapsed(const struct totals_row *row)
{
    /* If the threads took turns, it takes all their times to tell, which only a report has. */
    if (row->threads > 1 && row->region.last_start_ns >= row->region.first_end_ns)
        return (struct figure){0};
    /* Only an OpenMP team is known to enter a region together. */
    bool is_guess = !row->region.wait_ns.counted && row->threads > 1;
    unsigned marks = sums_value(&row->sums, OS_WALL_NS).marks | (is_guess ? MARK_ESTIMATED : 0);
    return figure_whole(row->region.longest_ns, marks);
}

static void add_tid_cell(struct table *table, pid_t tid)
{
    char buffer[16];
    struct text text = TEXT_IN(buffer);
    text_add_signed(&text, tid);
    table_add_text(table, buffer);
}

static void add_cell(struct builder *builder, struct field field, const struct totals_row *row)
{
    const struct exit_table *source = builder->source;
    struct table *table = &builder->table;
    if (field.kind == FIELD_COUNT) {
        table_add_value(table, sums_value(&row->sums, field.index),
                        unit_named(count_name(source->plan, field.index), false));
    } else if (field.kind == FIELD_METRIC) {
        const struct metric *metric = &source->settings->metrics[field.index];
        table_add_value(table, metric_value(source->plan, metric, &row->sums),
                        unit_named(metric->name, true));
    } else if (field.kind == FIELD_TID) {
        add_tid_cell(table, row->tid);
    } else if (field.kind == FIELD_THREADS || field.kind == FIELD_CALLS) {
        uint64_t number = field.kind == FIELD_THREADS ? row->threads : row->region.calls;
        table_add_value(table, figure_whole((int64_t)number, 0), UNIT_COUNT);
    } else if (field.kind == FIELD_ELAPSED) {
        table_add_value(table, region_elapsed(row), UNIT_TIME);
    } else if (field.kind == FIELD_SHARE) {
        struct figure total = sums_value(&exit_totals_sum(source->totals)->sums, OS_CPU_NS);
        table_add_value(table, figure_ratio(sums_value(&row->sums, OS_CPU_NS), total),
                        UNIT_PERCENT);
    } else if (field.kind == FIELD_WAIT) {
        const struct column_sum *wait = &row->region.wait_ns;
        table_add_value(table, figure_whole(wait->sum, wait->marks), UNIT_TIME);
    } else {
        add_spread_cell(table, field.kind, &row->sums);
    }
}

static void add_cells(struct builder *builder, const struct totals_row *row, enum row_kind kind)
{
    for (size_t i = 0; i < builder->field_count; i++) {
        if (applies(builder->fields[i], row, kind))
            add_cell(builder, builder->fields[i], row);
        else
            table_add_text(&builder->table, "");
    }
}

static void start_row(struct builder *builder, const char *label)
{
    table_add_row(&builder->table, STYLE_PLAIN);
    table_add_text(&builder->table, label);
}

static void add_shown_rows(struct builder *builder)
{
    for (size_t i = 0; i < builder->shown_count; i++) {
        const struct totals_row *row = builder->shown[i];
        char buffer[TOTALS_NAME_SIZE + RANGE_LABEL_GROWTH];
        struct text label = TEXT_IN(buffer);
        if (row->kind == TOTALS_ROLE)
            name_range_add_label(&label, &row->names, row->name);
        else
            text_add(&label, row->name);
        start_row(builder, buffer);
        add_cells(builder, row, ROW_OWN);
    }
}

static void add_account_row(struct builder *builder, enum account account)
{
    const struct usage *usage = &builder->source->accounts[account];
    if (account == ACCOUNT_EXCLUDED && !usage->of[OS_CPU_NS])
        return;
    struct column_sum columns[OS_COLUMN_COUNT] = {0};
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++)
        column_sum_add(&columns[column], (struct count){.value = (int64_t)usage->of[column],
                                                        .present = OS_ACCOUNTED & OS_BIT(column)});
    struct totals_row row = {.sums = {.columns = columns, .members = 1, .size = OS_COLUMN_COUNT}};
    struct text label = TEXT_IN(row.name);
    TEXT_ADD(&label, "+ ", account_name(account));
    start_row(builder, row.name);
    add_cells(builder, &row, ROW_ACCOUNT);
}

static void add_closing_rows(struct builder *builder)
{
    const struct exit_totals *totals = builder->source->totals;
    const struct totals_row *others = exit_totals_next(totals, TOTALS_OTHER_ROLES, NULL);
    if (others) {
        /* Nothing tells how many roles that row stands for. */
        add_to_rest(builder, others);
        start_row(builder, "(the rest)");
    } else if (builder->rest_count) {
        table_add_more(&builder->table, builder->rest_count);
    }
    if (builder->rest_count)
        add_cells(builder, &builder->rest, ROW_REST);
    start_row(builder, "total");
    add_cells(builder, exit_totals_sum(totals), ROW_TOTAL);
    for (enum account account = 0; account < ACCOUNT_COUNT; account++)
        add_account_row(builder, account);
}

static void print_table(struct page *page, const struct exit_table *source, enum totals_kind kind)
{
    size_t columns = exit_totals_mpi_column(source->plan) + 1;
    size_t most_fields = FIELD_SAVING + columns + source->settings->metric_count;
    struct builder builder = {.source = source, .kind = kind};
    builder.fields = alloca(most_fields * sizeof(*builder.fields));
    builder.rest.sums.size = (uint16_t)columns;
    builder.rest.sums.columns = alloca(columns * sizeof(struct column_sum));
    memset(builder.rest.sums.columns, 0, columns * sizeof(struct column_sum));

    choose_rows(&builder, kind == TOTALS_REGION ? USUAL_REGION_ROWS : USUAL_THREAD_ROWS);
    choose_fields(&builder);
    add_shown_rows(&builder);
    if (kind != TOTALS_REGION)
        add_closing_rows(&builder);
    else if (builder.rest_count && builder.shown_count + builder.rest_count == TOTALS_MOST_REGIONS)
        start_row(&builder, "(many more)");
    else if (builder.rest_count)
        table_add_more(&builder.table, builder.rest_count);
    table_print(&builder.table, page);
}

void exit_table_print_threads(struct page *page, const struct exit_table *source)
{
    bool folds = exit_totals_sum(source->totals)->threads > TOTALS_MOST_THREADS;
    print_table(page, source, folds ? TOTALS_ROLE : TOTALS_THREAD);
}

void exit_table_print_regions(struct page *page, const struct exit_table *source)
{
    if (exit_totals_next(source->totals, TOTALS_REGION, NULL))
        print_table(page, source, TOTALS_REGION);
}
