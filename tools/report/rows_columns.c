#include "tools/report/rows_columns.h"

#include <stdlib.h>

#include "base/array.h"
#include "record/layout.h"
#include "tools/util/cli.h"

/* Sets of groupings. */
#define OF(by) (1U << (by))
#define OF_ALL (OF(GROUPING_COUNT) - 1)
#define OF_ONE_PROCESS (OF(BY_THREAD) | OF(BY_PROCESS))
#define OF_PROCESSES (OF(BY_PROCESS) | OF(BY_PROGRAM) | OF(BY_RANK) | OF(BY_HOST))
#define OF_PROFILE (OF(BY_FUNCTION) | OF(BY_LIBRARY))
#define OF_GROUPS (OF_ALL & ~OF_ONE_PROCESS & ~OF_PROFILE)

static const struct {
    const char *heading;
    enum sheet_role role;
    unsigned groupings; /* whose rows have it */
} contents[] = {
    [SHOW_TID] = {"tid", SHEET_NUMBER, OF(BY_THREAD)},
    [SHOW_PID] = {"pid", SHEET_NUMBER, OF_ONE_PROCESS},
    [SHOW_RANK] = {"rank", SHEET_NUMBER, OF_ONE_PROCESS},
    [SHOW_HOST] = {"host", SHEET_TEXT, OF_ONE_PROCESS | OF(BY_RANK)},
    [SHOW_LIBRARY] = {"library", SHEET_TEXT, OF(BY_FUNCTION)},
    [SHOW_THREADS] = {"threads", SHEET_NUMBER, OF_ALL & ~OF(BY_THREAD)},
    [SHOW_CALLS] = {"calls", SHEET_NUMBER, OF(BY_REGION) | OF(BY_MPI)},
    [SHOW_SAMPLES] = {"samples", SHEET_NUMBER, OF_PROFILE},
    [SHOW_FILE] = {"file", SHEET_TEXT, OF(BY_PROCESS)},
    [SHOW_ELAPSED] = {"elapsed", SHEET_NUMBER, OF(BY_PROCESS) | OF(BY_REGION)},
    [SHOW_COMPUTE] = {"compute", SHEET_NUMBER, OF(BY_RANK)},
    [SHOW_MPI] = {"MPI", SHEET_NUMBER, OF(BY_RANK)},
    [SHOW_MPI_SHARE] = {"in MPI", SHEET_NUMBER, OF(BY_RANK)},
    [SHOW_COUNT] = {"", SHEET_NUMBER, OF_ALL},
    [SHOW_SHARE] = {"share", SHEET_NUMBER, OF_ALL & ~OF(BY_REGION)},
    [SHOW_MIN] = {"min", SHEET_NUMBER, OF_GROUPS},
    [SHOW_MEAN] = {"mean", SHEET_NUMBER, OF_GROUPS},
    [SHOW_MAX] = {"max", SHEET_NUMBER, OF_GROUPS},
    [SHOW_MAX_OVER_MEAN] = {"max/mean", SHEET_NUMBER, OF_GROUPS},
    [SHOW_WAIT] = {"waiting", SHEET_NUMBER, OF(BY_REGION)},
    [SHOW_SAVING] = {"saving", SHEET_NUMBER, OF(BY_REGION)},
    [SHOW_CPUS] = {"cpus", SHEET_TEXT, OF_ONE_PROCESS | OF(BY_NAME) | OF(BY_RANK)},
    [SHOW_LAST_CPU] = {"last cpu", SHEET_NUMBER, OF(BY_THREAD)},
    [SHOW_NODE] = {"node", SHEET_NUMBER, OF(BY_THREAD) | OF(BY_RANK)},
    [SHOW_ENDING] = {"ended", SHEET_TEXT, OF(BY_PROCESS)},
    [SHOW_COMMAND] = {"command", SHEET_REMARK, OF(BY_PROCESS)},
};

bool field_fits(const struct field *field, enum grouping by)
{
    if (field->content == SHOW_COUNT && field->column->kind == COLUMN_PEAK)
        return OF(by) & OF_PROCESSES;
    return OF(by) & contents[field->content].groupings;
}

/* Those of both levels. */
static unsigned groupings_of(const struct rows_table *table)
{
    const struct view_options *options = &table->view->options;
    return OF(options->by) | (options->has_second ? OF(options->second) : 0);
}

/* Does nothing if no row of the table would have it. */
static void add_field(struct rows_table *table, enum content content, unsigned spare)
{
    if (!(contents[content].groupings & groupings_of(table)))
        return;
    *APPEND(table->fields, table->field_count) = (struct field){content, table->report->focus};
    sheet_add_column(&table->sheet, contents[content].heading, contents[content].role, spare);
}

static void add_column(struct rows_table *table, const struct column *column, enum sheet_role role,
                       unsigned spare)
{
    for (size_t i = 0; i < table->field_count; i++) {
        if (table->fields[i].content == SHOW_COUNT && table->fields[i].column == column)
            return;
    }
    *APPEND(table->fields, table->field_count) = (struct field){SHOW_COUNT, column};
    bool is_cited = findings_cite_column(&table->report->findings, column);
    sheet_add_column(&table->sheet, column->heading, role, is_cited ? SPARE_NEVER : spare);
}

static void add_identity_fields(struct rows_table *table)
{
    const struct model *model = table->view->model;
    add_field(table, SHOW_TID, SPARE_NEVER);
    if (groupings_of(table) & OF(BY_PROCESS) || model->process_count > 1)
        add_field(table, SHOW_PID, SPARE_NEVER);
    if (!(groupings_of(table) & OF(BY_RANK)))
        add_field(table, SHOW_RANK, SPARE_NEVER);
    if (model->host_count > 1)
        add_field(table, SHOW_HOST, groupings_of(table) & OF(BY_RANK) ? SPARE_NEVER : SPARE_WALL);
    if (!(groupings_of(table) & OF(BY_LIBRARY)))
        add_field(table, SHOW_LIBRARY, SPARE_NEVER);
    add_field(table, SHOW_THREADS, SPARE_NEVER);
    add_field(table, SHOW_CALLS, SPARE_NEVER);
    add_field(table, SHOW_SAMPLES, SPARE_NEVER);
    if (table->every_column)
        add_field(table, SHOW_FILE, SPARE_NEVER);
    if (!model->window.set)
        add_field(table, SHOW_ELAPSED, SPARE_WALL);
}

static void add_focus_fields(struct rows_table *table)
{
    const struct view *view = table->view;
    const struct column *wall = view->model->columns.items[OS_WALL_NS];
    if (groupings_of(table) & (OF(BY_REGION) | OF(BY_THREAD)) && wall != table->report->focus)
        add_column(table, wall, SHEET_NUMBER, SPARE_WALL);
    add_column(table, table->report->focus, SHEET_NAMED, SPARE_NEVER);
    if (view->shown_count + view->rest_count > 1 || view->options.has_second)
        add_field(table, SHOW_SHARE, SPARE_NEVER);
    unsigned spare =
        table->report->findings.cites_range[view->options.by] ? SPARE_NEVER : SPARE_SPREAD;
    add_field(table, SHOW_MIN, spare);
    add_field(table, SHOW_MEAN, SPARE_SPREAD);
    add_field(table, SHOW_MAX, spare);
    add_field(table, SHOW_MAX_OVER_MEAN, SPARE_NEVER);
    add_field(table, SHOW_WAIT, SPARE_NEVER);
    add_field(table, SHOW_SAVING, SPARE_NEVER);
}

/* Whether the column has another place, is only a finding's evidence, or fits no row here. */
static bool is_left_out(const struct rows_table *table, const struct column *column)
{
    const struct columns *columns = &table->view->model->columns;
    if (column->kind == COLUMN_PEAK)
        return !(groupings_of(table) & OF_PROCESSES);
    if (column == columns->optional[OS_MPI_NS])
        return groupings_of(table) & OF(BY_RANK);
    if (column == columns->optional[OS_OMP_SERIAL_NS] ||
        column == columns->optional[OS_OMP_SPIN_NS])
        return !table->every_column && !column->source &&
               !findings_cite_column(&table->report->findings, column);
    return !table->every_column && os_column_is_wait(os_column_find_optional(column->name));
}

static void add_usual_columns(struct rows_table *table)
{
    const struct report *report = table->report;
    const struct columns *columns = &report->model->columns;
    bool only_kernel_totals = !sums_value(&report->roles->total.sums, OS_CPU_NS).present;
    for (size_t i = 0; i < report->column_count; i++) {
        const struct column *column = report->columns[i];
        bool is_wanted =
            column->kind != COLUMN_OS || column->named || only_kernel_totals || table->every_column;
        if (is_wanted && !is_left_out(table, column))
            add_column(table, column, SHEET_NUMBER, SPARE_NEVER);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(usual_columns); i++) {
        const struct usual_column *usual = &usual_columns[i];
        if (!usual->only_if_not_zero || sums_value(&table->view->total.sums, usual->column).integer)
            add_column(table, columns->items[usual->column], SHEET_NUMBER, usual->spare);
    }
    for (size_t i = 0; i < report->findings.cited_count; i++) {
        if (!is_left_out(table, report->findings.cited[i]))
            add_column(table, report->findings.cited[i], SHEET_NUMBER, SPARE_NEVER);
    }
}

static void add_place_fields(struct rows_table *table)
{
    bool is_cited = table->report->findings.cites_cpus;
    if (!is_cited && !table->view->model->has_bound_threads && !table->every_column)
        return;
    add_field(table, SHOW_CPUS, is_cited ? SPARE_NEVER : SPARE_WALL);
    add_field(table, SHOW_LAST_CPU, SPARE_SPREAD);
    add_field(table, SHOW_NODE, SPARE_SPREAD);
}

void rows_choose_columns(struct rows_table *table)
{
    const struct report *report = table->report;
    const struct view_options *options = &table->view->options;
    char *heading =
        must_format("%s%s%s", grouping_names[options->by], options->has_second ? ", " : "",
                    options->has_second ? grouping_names[options->second] : "");
    sheet_add_column(&table->sheet, heading, SHEET_TEXT, SPARE_NEVER);
    free(heading);
    add_identity_fields(table);
    for (size_t i = 0; report->request->column_count && i < report->column_count; i++) {
        if (report->columns[i] == report->focus)
            add_focus_fields(table);
        add_column(table, report->columns[i], SHEET_NAMED, SPARE_NEVER);
    }
    if (report->request->column_count)
        return;
    add_field(table, SHOW_COMPUTE, SPARE_NEVER);
    if (report->focus != report->model->columns.optional[OS_MPI_NS])
        add_field(table, SHOW_MPI, SPARE_NEVER);
    add_field(table, SHOW_MPI_SHARE, SPARE_NEVER);
    add_focus_fields(table);
    /* Sampled functions and MPI calls have only one count. */
    enum breakdown breakdown = view_breakdown(table->view);
    if (breakdown == BREAKDOWN_NONE || breakdown == BREAKDOWN_REGION)
        add_usual_columns(table);
    if (!breakdown)
        add_place_fields(table);
    add_field(table, SHOW_ENDING, SPARE_NEVER);
    add_field(table, SHOW_COMMAND, SPARE_NEVER);
}
