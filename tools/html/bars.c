/* Bars for roles, threads, functions and regions. */
#include <math.h>

#include "tools/html/labels.h"

enum { MOST_BARS = 10, MOST_REGION_BARS = 20, MOST_PROFILED_ROLES = 6 };

/* A role with less of the profile gets no list of functions. */
static const double LEAST_ROLE_SHARE = 0.02;

static void print_amount(FILE *page, const struct column *column, struct figure value,
                         double longest, const char *style)
{
    html(page, "<td class=track>");
    if (value.present && value.number > 0)
        html_bar(page, value.number / longest, value.marks, style);
    html(page, "<td>");
    html_value(page, value, unit_of_column(column));
}

static void print_share(FILE *page, struct figure part, struct figure total)
{
    html(page, "<td class=aside>");
    if (total.whole && total.integer)
        html_value(page, figure_ratio(part, total), UNIT_PERCENT);
    html(page, "\n");
}

static void print_rest(FILE *page, size_t count, const struct column *column, struct figure rest,
                       struct figure total)
{
    html(page, "<tr class=aside><th>%zu more<td class=track><td>", count);
    html_value(page, rest, unit_of_column(column));
    print_share(page, rest, total);
}

static struct figure rest_of_total(const struct view *view, const struct column *column,
                                   const struct row *const *rows, size_t count)
{
    struct figure total = view_value(view, &view->total, column);
    uint32_t counted = sums_column(&view->total.sums, column->index).counted;
    for (size_t i = 0; i < count; i++) {
        struct column_sum totals = sums_column(&rows[i]->sums, column->index);
        counted -= totals.counted;
        total.present =
            total.present && !__builtin_sub_overflow(total.integer, totals.sum, &total.integer);
    }
    return counted && total.present ? figure_whole(total.integer, total.marks) : (struct figure){0};
}

static void print_view_bars(const struct pictures *pictures, const struct view *view,
                            const struct column *column)
{
    FILE *page = pictures->page;
    const struct row *rows[MOST_BARS];
    size_t count = view_largest(view, column, rows, MOST_BARS);
    size_t all = view->shown_count + view->rest_count;
    struct figure total = view_value(view, &view->total, column);
    bool has_rest = all > count && column_is_summed(column);
    double longest = count ? view_value(view, rows[0], column).number : 0;

    enum grouping by = view->options.by;
    html(page, "<figure><figcaption>By %s", grouping_heading(by));
    if (view->row_count < all && column->index != OS_CPU_NS)
        html(page, " <small>among those with the most CPU time</small>");
    html(page, "</figcaption><table class=bars>\n");
    for (size_t i = 0; i < count; i++) {
        struct figure value = view_value(view, rows[i], column);
        label_print_heading(page, view, rows[i]);
        print_amount(page, column, value, longest, row_class(pictures, view, rows[i]));
        print_share(page, value, total);
    }
    if (has_rest)
        print_rest(page, all - count, column, rest_of_total(view, column, rows, count), total);
    html(page, "</table></figure>\n");
}

static void print_column_bars(const struct pictures *pictures, const struct column *column)
{
    const struct report *report = pictures->report;
    enum grouping by = report->request->by;
    const struct view *groups =
        by == BY_THREAD || grouping_breakdown(by) != BREAKDOWN_NONE ? report->roles : report->view;
    const char *meaning = column->kind == COLUMN_OS ? os_columns[column->index].description
                          : column->formula_text    ? column->formula_text
                                                    : column->name;
    html(pictures->page, "<div data-of=\"%s\"><p class=caption>%s: ", column->heading, meaning);
    html_value(pictures->page, view_value(groups, &groups->total, column), unit_of_column(column));
    html(pictures->page, " for all threads.</p><div class=pair>");
    if (groups->row_count < groups->total.sums.members || groups != report->roles)
        print_view_bars(pictures, groups, column);
    print_view_bars(pictures, pictures->threads, column);
    html(pictures->page, "</div></div>");
}

void print_bars(const struct pictures *pictures)
{
    const struct report *report = pictures->report;
    html(pictures->page, "<section id=bars><h2>Who did the work</h2>\n");
    struct tabs tabs = {pictures->page, "bars", 0};
    for (size_t i = 0; i < pictures->column_count; i++) {
        tabs_add(&tabs, pictures->columns[i]->heading, pictures->columns[i] == report->focus);
        print_column_bars(pictures, pictures->columns[i]);
    }
    for (size_t i = 0; i < report->column_count; i++) {
        const struct column *column = report->columns[i];
        if (!view_value(report->roles, &report->roles->total, column).present)
            tabs_add_absent(&tabs, column->heading,
                            column->reason_count ? column->reasons[0] : "no value");
    }
    tabs_end(&tabs);
    html(pictures->page, "</section>\n");
}

static void print_spread(FILE *page, struct spread spread, enum unit unit)
{
    html(page, "<td class=track>");
    if (spread.max.number > 0) {
        html(page, "<div class=spread title=\"min %s, mean %s, max %s\">",
             words_value(spread.min, unit).text, words_value(spread.mean, unit).text,
             words_value(spread.max, unit).text);
        html_bar(page, spread.min.number / spread.max.number, spread.min.marks & MARK_ESTIMATED,
                 "l0");
        html(page, "<b style=\"left:%.1f%%\"></b></div>",
             100 * fmax(spread.mean.number, 0) / spread.max.number);
    }
    html(page, "<td data-of=\"times the mean\">");
    html_value(page, spread.max_over_mean, UNIT_RATIO);
}

static void print_region(const struct pictures *pictures, const struct row *row, double longest)
{
    FILE *page = pictures->page;
    const struct view *view = pictures->report->regions;
    const struct column *focus = pictures->report->focus;
    label_print_heading(page, view, row);
    html(page, "<td data-of=calls>");
    html_value(page, figure_whole(row->part->calls, row->sums.marks), UNIT_COUNT);
    html(page, "<td>");
    html_value(page, row->part->elapsed_ns, UNIT_TIME);
    print_amount(page, focus, view_value(view, row, focus), longest, "l0");
    if (row->threads > 1)
        print_spread(page, view_spread(row, focus), unit_of_column(focus));
    else
        html(page, "<td class=track><td>");
    html(page, "<td>");
    if (row->part->is_openmp)
        html_value(page, sums_value(&row->part->wait, OS_WALL_NS), UNIT_TIME);
    html(page, "<td>");
    if (row->part->is_openmp)
        html_value(page, row->part->saving_ns, UNIT_TIME);
    html(page, "\n");
}

static void print_functions_of(const struct pictures *pictures, const struct row *role,
                               const struct column *column)
{
    FILE *page = pictures->page;
    const struct view *view = role->inner;
    struct figure total = view_value(view, &view->total, column);
    html(page, "<figure><figcaption>");
    label_print(page, pictures->functions, role);
    html(page, "</figcaption><table class=bars>\n");
    for (size_t i = 0; i < view->shown_count; i++) {
        struct figure value = view_value(view, view->rows[i], column);
        label_print_heading(page, view, view->rows[i]);
        print_amount(page, column, value, total.number,
                     row_class(pictures, pictures->functions, role));
        print_share(page, value, total);
    }
    if (view->rest_count)
        print_rest(page, view->rest_count, column, view_value(view, &view->rest, column), total);
    html(page, "</table></figure>\n");
}

void print_functions(const struct pictures *pictures)
{
    const struct view *roles = pictures->functions;
    const struct column *column = roles->model->profile_column;
    if (!column || !roles->shown_count)
        return;
    html(
        pictures->page,
        "<section id=functions data-of=\"%s\"><h2>Functions</h2><p class=caption>Where the busiest "
        "roles spent their %s, estimated from samples. A full bar is the whole role.</p>"
        "<div class=pair>",
        column->heading, column->index == OS_CPU_NS ? "CPU time" : column->heading);
    for (size_t i = 0; i < roles->shown_count && i < MOST_PROFILED_ROLES; i++) {
        const struct row *role = roles->rows[i];
        if (role->inner && (i == 0 || view_share(roles, role, column).number >= LEAST_ROLE_SHARE))
            print_functions_of(pictures, role, column);
    }
    html(pictures->page, "</div></section>\n");
}

void print_region_bars(const struct pictures *pictures)
{
    const struct view *view = pictures->report->regions;
    const struct column *focus = pictures->report->focus;
    const struct row *rows[MOST_REGION_BARS];
    size_t count = view_largest(view, focus, rows, MOST_REGION_BARS);
    if (!count)
        return;
    html(pictures->page,
         "<section id=regions><h2>Regions</h2><p class=caption>Balance is solid up to the thread "
         "that did least, has a tick at the mean, and ends at the thread that did most. Saving is "
         "what an even split of an OpenMP region would gain.</p><div class=scroll>"
         "<table class=\"bars regions\"><thead><tr><th>region<td>calls<td>elapsed<td "
         "class=track><td>%s"
         "<td class=track>balance<td>max/mean<td>waiting<td>saving<tbody data-of=\"%s\">\n",
         focus->heading, focus->heading);
    for (size_t i = 0; i < count; i++)
        print_region(pictures, rows[i], view_value(view, rows[0], focus).number);
    if (view->row_count > count)
        html(pictures->page, "<tr class=aside><th>%zu more", view->row_count - count);
    html(pictures->page, "</table></div></section>\n");
}
