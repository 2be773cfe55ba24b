/* The tables that say why a thread is slow: what it waits for, and where it runs. */
#include <stdlib.h>

#include "tools/report/rows_table.h"
#include "tools/util/cli.h"
#include "tools/view/states.h"

enum { MOST_PROFILED_ROLES = 5 };

static const double LEAST_STATE_SHARE = 0.005;
static const double LEAST_ROLE_SHARE = 0.05;
static const double LEAST_FUNCTION_SHARE = 0.02;

static void choose_states(const struct view *view, bool shown[STATE_COUNT])
{
    for (size_t i = 0; i < view->shown_count; i++) {
        const struct row *row = view_row(view, i);
        for (size_t state = 0; state < STATE_COUNT; state++)
            shown[state] = shown[state] || state < STATE_FIRST_WAIT ||
                           state_share(view, row, state).number >= LEAST_STATE_SHARE;
    }
}

void fill_waits_table(struct table *table, const struct view *view)
{
    enum grouping by = view->options.by;
    if (view_breakdown(view) || !states_are_known(view))
        return;
    bool shown[STATE_COUNT] = {0};
    choose_states(view, shown);
    bool has_ids = by == BY_THREAD || by == BY_PROCESS;
    table_add_column(table, grouping_names[by], TABLE_TEXT, 0);
    table_add_column(table, by == BY_THREAD ? "tid" : has_ids ? "pid" : "threads", TABLE_NUMBER, 0);
    for (size_t state = 0; state < STATE_COUNT; state++) {
        if (shown[state])
            table_add_column(table, state_heading(state), TABLE_NUMBER, 0);
    }
    for (size_t i = 0; i < view->shown_count; i++) {
        const struct row *row = view_row(view, i);
        table_add_row(table, STYLE_PLAIN);
        table_add_text(table, row->label);
        char *number = must_format("%lld", (long long)(by == BY_THREAD ? row->tid
                                                       : has_ids       ? row->image->process->pid
                                                                       : row->threads));
        table_add_text(table, number);
        free(number);
        for (size_t state = 0; state < STATE_COUNT; state++) {
            if (shown[state])
                table_add_value(table, state_share(view, row, state), UNIT_PERCENT);
        }
    }
    if (view->rest_count)
        table_add_more(table, view->rest_count);
}

static void add_functions(struct table *table, const struct row *role, const struct column *column)
{
    const struct view *functions = role->inner;
    table_add_row(table, STYLE_BOLD);
    table_add_text(table, role->label);
    for (size_t i = 0; i < functions->shown_count; i++) {
        const struct row *function = functions->rows[i];
        if (i > 0 && view_share(functions, function, column).number < LEAST_FUNCTION_SHARE)
            break;
        char *label = must_format("  %s", function->label);
        table_add_row(table, STYLE_PLAIN);
        table_add_text(table, label);
        free(label);
        add_library_cell(table, function, false);
        if (function->part->calls)
            table_add_value(table, figure_whole(function->part->calls, 0), UNIT_COUNT);
        else
            table_add_text(table, "");
        table_add_value(table, view_value(functions, function, column), unit_of_column(column));
        table_add_value(table, view_share(functions, function, column), UNIT_PERCENT);
    }
}

void fill_functions_table(struct table *table, const struct report *report)
{
    const struct view *view = report->functions_of_roles;
    const struct column *column = report->model->profile_column;
    if (!column)
        return;
    table_add_column(table, "top functions", TABLE_TEXT, 0);
    table_add_column(table, "library", TABLE_TEXT, 0);
    table_add_column(table, "samples", TABLE_NUMBER, 0);
    table_add_column(table, column->heading, TABLE_NUMBER, 0);
    table_add_column(table, "of role", TABLE_NUMBER, 0);
    const struct column *cpu = report->model->columns.items[OS_CPU_NS];
    for (size_t i = 0; i < view->row_count && i < MOST_PROFILED_ROLES; i++) {
        const struct row *role = view->rows[i];
        if (role->inner && (i == 0 || view_share(view, role, cpu).number >= LEAST_ROLE_SHARE))
            add_functions(table, role, column);
    }
}
