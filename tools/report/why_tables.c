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

void fill_waits_table(struct sheet *sheet, const struct view *view)
{
    enum grouping by = view->options.by;
    if (view_breakdown(view) || !states_are_known(view))
        return;
    bool shown[STATE_COUNT] = {0};
    choose_states(view, shown);
    bool has_ids = by == BY_THREAD || by == BY_PROCESS;
    sheet_add_column(sheet, grouping_names[by], SHEET_TEXT, 0);
    sheet_add_column(sheet, by == BY_THREAD ? "tid" : has_ids ? "pid" : "threads", SHEET_NUMBER, 0);
    for (size_t state = 0; state < STATE_COUNT; state++) {
        if (shown[state])
            sheet_add_column(sheet, state_heading(state), SHEET_NUMBER, 0);
    }
    for (size_t i = 0; i < view->shown_count; i++) {
        const struct row *row = view_row(view, i);
        sheet_add_row(sheet, STYLE_PLAIN);
        sheet_add_text(sheet, row->label);
        char *number = must_format("%lld", (long long)(by == BY_THREAD ? row->tid
                                                       : has_ids       ? row->image->process->pid
                                                                       : row->threads));
        sheet_add_text(sheet, number);
        free(number);
        for (size_t state = 0; state < STATE_COUNT; state++) {
            if (shown[state])
                sheet_add_value(sheet, state_share(view, row, state), UNIT_PERCENT);
        }
    }
    if (view->rest_count)
        sheet_add_more(sheet, view->rest_count);
}

static void add_functions(struct sheet *sheet, const struct row *role, const struct column *column)
{
    const struct view *functions = role->inner;
    sheet_add_row(sheet, STYLE_BOLD);
    sheet_add_text(sheet, role->label);
    for (size_t i = 0; i < functions->shown_count; i++) {
        const struct row *function = functions->rows[i];
        if (i > 0 && view_share(functions, function, column).number < LEAST_FUNCTION_SHARE)
            break;
        char *label = must_format("  %s", function->label);
        sheet_add_row(sheet, STYLE_PLAIN);
        sheet_add_text(sheet, label);
        free(label);
        add_library_cell(sheet, function, false);
        sheet_add_value(sheet, figure_whole(function->part->calls, 0), UNIT_COUNT);
        sheet_add_value(sheet, view_value(functions, function, column), unit_of_column(column));
        sheet_add_value(sheet, view_share(functions, function, column), UNIT_PERCENT);
    }
}

void fill_functions_table(struct sheet *sheet, const struct report *report)
{
    const struct view *view = report->functions_of_roles;
    const struct column *column = report->model->profile_column;
    if (!column)
        return;
    sheet_add_column(sheet, "top functions", SHEET_TEXT, 0);
    sheet_add_column(sheet, "library", SHEET_TEXT, 0);
    sheet_add_column(sheet, "samples", SHEET_NUMBER, 0);
    sheet_add_column(sheet, column->heading, SHEET_NUMBER, 0);
    sheet_add_column(sheet, "of role", SHEET_NUMBER, 0);
    const struct column *cpu = report->model->columns.items[OS_CPU_NS];
    for (size_t i = 0; i < view->row_count && i < MOST_PROFILED_ROLES; i++) {
        const struct row *role = view->rows[i];
        if (role->inner && (i == 0 || view_share(view, role, cpu).number >= LEAST_ROLE_SHARE))
            add_functions(sheet, role, column);
    }
}
