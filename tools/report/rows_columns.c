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
    enum table_role role;
    unsigned groupings; /* whose rows have it */
} contents[] = {
    [SHOW_TID] = {"tid", TABLE_NUMBER, OF(BY_THREAD)},
    [SHOW_PID] = {"pid", TABLE_NUMBER, OF_ONE_PROCESS},
    [SHOW_RANK] = {"rank", TABLE_NUMBER, OF_ONE_PROCESS},
    [SHOW_HOST] = {"host", TABLE_TEXT, OF_ONE_PROCESS | OF(BY_RANK)},
    [SHOW_LIBRARY] = {"library", TABLE_TEXT, OF(BY_FUNCTION)},
    [SHOW_THREADS] = {"threads", TABLE_NUMBER, OF_ALL & ~OF(BY_THREAD)},
    [SHOW_CALLS] = {"calls", TABLE_NUMBER, OF(BY_REGION) | OF(BY_MPI)},
    [SHOW_SAMPLES] = {"samples", TABLE_NUMBER, OF_PROFILE},
    [SHOW_FILE] = {"file", TABLE_TEXT, OF(BY_PROCESS)},
    [SHOW_ELAPSED] = {"elapsed", TABLE_NUMBER, OF(BY_PROCESS) | OF(BY_REGION)},
    [SHOW_COMPUTE] = {"compute", TABLE_NUMBER, OF(BY_RANK)},
    [SHOW_MPI] = {"MPI", TABLE_NUMBER, OF(BY_RANK)},
    [SHOW_MPI_SHARE] = {"in MPI", TABLE_NUMBER, OF(BY_RANK)},
    [SHOW_COUNT] = {"", TABLE_NUMBER, OF_ALL},
    [SHOW_SHARE] = {"share", TABLE_NUMBER, OF_ALL & ~OF(BY_REGION)},
    [SHOW_MIN] = {"min", TABLE_NUMBER, OF_GROUPS},
    [SHOW_MEAN] = {"mean", TABLE_NUMBER, OF_GROUPS},
    [SHOW_MAX] = {"max", TABLE_NUMBER, OF_GROUPS},
    [SHOW_MAX_OVER_MEAN] = {"max/mean", TABLE_NUMBER, OF_GROUPS},
    [SHOW_WAIT] = {"waiting", TABLE_NUMBER, OF(BY_REGION)},
    [SHOW_SAVING] = {"saving", TABLE_NUMBER, OF(BY_REGION)},
    [SHOW_CPUS] = {"cpus", TABLE_TEXT, OF_ONE_PROCESS | OF(BY_NAME) | OF(BY_RANK)},
    [SHOW_LAST_CPU] = {"last cpu", TABLE_NUMBER, OF(BY_THREAD)},
    [SHOW_NODE] = {"node", TABLE_NUMBER, OF(BY_THREAD) | OF(BY_RANK)},
    [SHOW_ENDING] = {"ended", TABLE_TEXT, OF(BY_PROCESS)},
    [SHOW_COMMAND] = {"command", TABLE_REMARK, OF(BY_PROCESS)},
};

bool field_fits(const struct field *field, enum grouping by)
{
    if (field->content == SHOW_COUNT && field->column->kind == COLUMN_PEAK)
        return OF(by) & OF_PROCESSES;
    return OF(by) & contents[field->content].groupings;
}

/* Those of both levels. */
static unsigned groupings_of(const struct rows_table *builder)
{
    const struct view_options *options = &builder->view->options;
    return OF(options->by) | (options->has_second ? OF(options->second) : 0);
}

/* Does nothing if no row of the table would have it. */
static void add_field(struct rows_table *builder, enum content content, unsigned spare)
{
    if (!(contents[content].groupings & groupings_of(builder)))
        return;
    *APPEND(builder->fields, builder->field_count) =
        (struct field){content, builder->report->focus};
    table_add_column(&builder->table, contents[content].heading, contents[content].role, spare);
}

static void add_column(struct rows_table *builder, const struct column *column,
                       enum table_role role, unsigned spare)
{
    for (size_t i = 0; i < builder->field_count; i++) {
        if (builder->fields[i].content == SHOW_COUNT && builder->fields[i].column == column)
            return;
    }
    *APPEND(builder->fields, builder->field_count) = (struct field){SHOW_COUNT, column};
    bool is_cited = findings_cite_column(&builder->report->findings, column);
    table_add_column(&builder->table, column->heading, role, is_cited ? SPARE_NEVER : spare);
}

static void add_identity_fields(struct rows_table *builder)
{
    const struct model *model = builder->view->model;
    add_field(builder, SHOW_TID, SPARE_NEVER);
    if (groupings_of(builder) & OF(BY_PROCESS) || model->process_count > 1)
        add_field(builder, SHOW_PID, SPARE_NEVER);
    if (!(groupings_of(builder) & OF(BY_RANK)))
        add_field(builder, SHOW_RANK, SPARE_NEVER);
    if (model->host_count > 1)
        add_field(builder, SHOW_HOST,
                  groupings_of(builder) & OF(BY_RANK) ? SPARE_NEVER : SPARE_WALL);
    if (!(groupings_of(builder) & OF(BY_LIBRARY)))
        add_field(builder, SHOW_LIBRARY, SPARE_NEVER);
    add_field(builder, SHOW_THREADS, SPARE_NEVER);
    add_field(builder, SHOW_CALLS, SPARE_NEVER);
    add_field(builder, SHOW_SAMPLES, SPARE_NEVER);
    if (builder->every_column)
        add_field(builder, SHOW_FILE, SPARE_NEVER);
    if (!model->window.set)
        add_field(builder, SHOW_ELAPSED, SPARE_WALL);
}

static void add_focus_fields(struct rows_table *builder)
{
    const struct view *view = builder->view;
    const struct column *wall = view->model->columns.items[OS_WALL_NS];
    if (groupings_of(builder) & (OF(BY_REGION) | OF(BY_THREAD)) && wall != builder->report->focus)
        add_column(builder, wall, TABLE_NUMBER, SPARE_WALL);
    add_column(builder, builder->report->focus, TABLE_NAMED, SPARE_NEVER);
    if (view->shown_count + view->rest_count > 1 || view->options.has_second)
        add_field(builder, SHOW_SHARE, SPARE_NEVER);
    unsigned spare =
        builder->report->findings.cites_range[view->options.by] ? SPARE_NEVER : SPARE_SPREAD;
    add_field(builder, SHOW_MIN, spare);
    add_field(builder, SHOW_MEAN, SPARE_SPREAD);
    add_field(builder, SHOW_MAX, spare);
    add_field(builder, SHOW_MAX_OVER_MEAN, SPARE_NEVER);
    add_field(builder, SHOW_WAIT, SPARE_NEVER);
    add_field(builder, SHOW_SAVING, SPARE_NEVER);
}

/* Whether the column has another place, is only a finding's evidence, or fits no row here. */
static bool is_left_out(const struct rows_table *builder, const struct column *column)
{
    const struct columns *columns = &builder->view->model->columns;
    if (column->kind == COLUMN_PEAK)
        return !(groupings_of(builder) & OF_PROCESSES);
    if (column == columns->optional[OS_MPI_NS])
        return groupings_of(builder) & OF(BY_RANK);
    if (column == columns->optional[OS_OMP_SERIAL_NS] ||
        column == columns->optional[OS_OMP_SPIN_NS])
        return !builder->every_column && !column->source &&
               !findings_cite_column(&builder->report->findings, column);
    return !builder->every_column && os_column_is_wait(os_column_find_optional(column->name));
}

static void add_usual_columns(struct rows_table *builder)
{
    const struct report *report = builder->report;
    const struct columns *columns = &report->model->columns;
    bool only_kernel_totals = !sums_value(&report->roles->total.sums, OS_CPU_NS).present;
    for (size_t i = 0; i < report->column_count; i++) {
        const struct column *column = report->columns[i];
        bool is_wanted = column->kind != COLUMN_OS || column->named || only_kernel_totals ||
                         builder->every_column;
        if (is_wanted && !is_left_out(builder, column))
            add_column(builder, column, TABLE_NUMBER, SPARE_NEVER);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(usual_columns); i++) {
        const struct usual_column *usual = &usual_columns[i];
        if (!usual->only_if_not_zero ||
            sums_value(&builder->view->total.sums, usual->column).integer)
            add_column(builder, columns->items[usual->column], TABLE_NUMBER, usual->spare);
    }
    for (size_t i = 0; i < report->findings.cited_count; i++) {
        if (!is_left_out(builder, report->findings.cited[i]))
            add_column(builder, report->findings.cited[i], TABLE_NUMBER, SPARE_NEVER);
    }
}

static void add_place_fields(struct rows_table *builder)
{
    bool is_cited = builder->report->findings.cites_cpus;
    if (!is_cited && !builder->view->model->has_bound_threads && !builder->every_column)
        return;
    add_field(builder, SHOW_CPUS, is_cited ? SPARE_NEVER : SPARE_WALL);
    add_field(builder, SHOW_LAST_CPU, SPARE_SPREAD);
    add_field(builder, SHOW_NODE, SPARE_SPREAD);
}

void rows_choose_columns(struct rows_table *builder)
{
    const struct report *report = builder->report;
    const struct view_options *options = &builder->view->options;
    char *heading =
        must_format("%s%s%s", grouping_names[options->by], options->has_second ? ", " : "",
                    options->has_second ? grouping_names[options->second] : "");
    table_add_column(&builder->table, heading, TABLE_TEXT, SPARE_NEVER);
    free(heading);
    add_identity_fields(builder);
    for (size_t i = 0; report->request->column_count && i < report->column_count; i++) {
        if (report->columns[i] == report->focus)
            add_focus_fields(builder);
        add_column(builder, report->columns[i], TABLE_NAMED, SPARE_NEVER);
    }
    if (report->request->column_count)
        return;
    add_field(builder, SHOW_COMPUTE, SPARE_NEVER);
    if (report->focus != report->model->columns.optional[OS_MPI_NS])
        add_field(builder, SHOW_MPI, SPARE_NEVER);
    add_field(builder, SHOW_MPI_SHARE, SPARE_NEVER);
    add_focus_fields(builder);
    /* Sampled functions and MPI calls have only one count. */
    enum breakdown breakdown = view_breakdown(builder->view);
    if (breakdown == BREAKDOWN_NONE || breakdown == BREAKDOWN_REGION)
        add_usual_columns(builder);
    if (!breakdown)
        add_place_fields(builder);
    add_field(builder, SHOW_ENDING, SPARE_NEVER);
    add_field(builder, SHOW_COMMAND, SPARE_NEVER);
}
