/* The report as one self-contained page. */
#include <stdlib.h>
#include <time.h>

#include "base/array.h"
#include "base/spelling.h"
#include "base/system.h"
#include "tools/html/lanes.h"
#include "tools/html/pages.h"
#include "tools/html/plot.h"
#include "tools/html/tables.h"
#include "tools/report/rows_table.h"

enum { TABLE_ROWS = 500, FUNCTIONS_OF_A_ROLE = 10 };
enum { PROCESS_LANES, ROLE_LANES, THREAD_LANES, LANE_KINDS };

struct page_state {
    struct view *views[GROUPING_COUNT]; /* for the tables; some are the report's own */
    struct view *busiest_threads, *process_tree, *functions_of_roles;
    struct view **own;
    size_t own_count;
    struct lanes lanes[LANE_KINDS]; /* those without a view are not shown */
};

static struct view *add_view(struct report *report, struct view_options options)
{
    struct page_state *state = report->state;
    options.filter = &report->request->filter;
    struct view *view = view_new(report->model, options);
    view_attach(view);
    return *APPEND(state->own, state->own_count) = view;
}

static void prepare(struct report *report)
{
    struct page_state *state = report->state = must_allocate(1, sizeof(*state));
    size_t top = report->view->options.top;
    state->views[BY_NAME] = report->roles;
    state->views[BY_RANK] = report->ranks;
    state->views[BY_REGION] = report->regions;
    state->views[report->request->by] = report->view;
    for (enum grouping by = 0; by <= BY_LIBRARY; by++) {
        if (!state->views[by])
            state->views[by] = add_view(report, (struct view_options){.by = by, .top = top});
        state->views[by]->options.top = top;
    }
    /* A view of threads costs the most, so the table's serves the pictures too if it can. */
    bool table_has_busiest = top >= TABLE_ROWS && report->request->by != BY_THREAD;
    state->busiest_threads =
        table_has_busiest
            ? state->views[BY_THREAD]
            : add_view(report, (struct view_options){.by = BY_THREAD, .top = TABLE_ROWS});
    state->process_tree = add_view(report, (struct view_options){.by = BY_PROCESS});
    state->functions_of_roles =
        add_view(report, (struct view_options){.by = BY_NAME,
                                               .has_second = true,
                                               .second = BY_FUNCTION,
                                               .top = TABLE_ROWS,
                                               .second_top = FUNCTIONS_OF_A_ROLE});
}

static void release(struct report *report)
{
    struct page_state *state = report->state;
    for (size_t i = 0; i < LANE_KINDS; i++)
        lanes_release(&state->lanes[i]);
    for (size_t i = 0; i < state->own_count; i++)
        view_free(state->own[i]);
    free(state->own);
    free(state);
}

static void print_number_of(FILE *page, const char *name, size_t count, size_t least)
{
    if (count >= least)
        html_fact(page, name, figure_whole((int64_t)count, 0), UNIT_COUNT);
}

static void print_origin(FILE *page, const struct report *report)
{
    const struct model *model = report->model;
    time_t seconds = (time_t)(model->start_unix_ns / (int64_t)NS_PER_SECOND);
    struct tm utc;
    char started[64] = "";
    if (gmtime_r(&seconds, &utc))
        strftime(started, sizeof(started), "%Y-%m-%d %H:%M:%S UTC", &utc);
    html(page, "<p class=origin>Run %s, started %s", report->run->id, started);
    if (model->host_count == 1)
        html(page, " on %s", model->processes[0]->host);
    if (report->repeats.run_count > 1)
        html(page, "; the last of %zu runs", report->repeats.run_count);
    if (model->delay_ns)
        html(page, "; the first %s left out", words_time((double)model->delay_ns).text);
    html(page, "</p>\n");
}

static void print_header(FILE *page, const struct report *report)
{
    const struct model *model = report->model;
    const struct row *total = &report->roles->total;
    html_begin(page, "report", model->command ? model->command : "(unknown command)");
    print_origin(page, report);
    char outcome[128];
    struct text text = TEXT_IN(outcome);
    outcome_describe(&text, model->outcome);
    html(page, "<dl class=facts><div%s><dt>ended<dd>%s</div>",
         outcome_is_failure(model->outcome) ? " class=worse" : "", outcome);
    html_fact(page, "elapsed", model_elapsed(model), UNIT_TIME);
    html_fact(page, "CPU time of threads", sums_value(&total->sums, OS_CPU_NS), UNIT_TIME);
    html_fact(page, "cores busy", report_cores_busy(report), UNIT_RATIO);
    const struct column *peak = model->columns.optional[OS_PEAK_RSS_BYTES];
    if (peak)
        html_fact(page, "peak memory", view_value(report->roles, total, peak),
                  unit_of_column(peak));
    print_number_of(page, "threads", total->threads, 1);
    print_number_of(page, "processes", model->process_count, 2);
    print_number_of(page, "ranks", model->rank_count, 1);
    print_number_of(page, "hosts", model->host_count, 2);
    html(page, "</dl>");
    html_end_header(page, report->request);
}

static void picture_column(struct pictures *pictures, const struct column *column)
{
    for (size_t i = 0; i < pictures->column_count; i++) {
        if (pictures->columns[i] == column)
            return;
    }
    if (pictures->column_count < MOST_PICTURED_COLUMNS && column->kind != COLUMN_PEAK &&
        report_column_is_worth_drawing(pictures->report, column))
        pictures->columns[pictures->column_count++] = column;
}

static void choose_columns(struct pictures *pictures)
{
    /* User time is left out: it is all but the same picture as CPU time. */
    static const enum os_column usual[] = {OS_CPU_NS,
                                           OS_RUN_QUEUE_NS,
                                           OS_SYSTEM_NS,
                                           OS_MINOR_FAULTS,
                                           OS_MAJOR_FAULTS,
                                           OS_VOLUNTARY_SWITCHES,
                                           OS_INVOLUNTARY_SWITCHES,
                                           OS_WALL_NS};
    const struct report *report = pictures->report;
    bool are_named = report->request->column_count;
    picture_column(pictures, report->focus);
    for (size_t i = 0; i < report->column_count; i++) {
        const struct column *column = report->columns[i];
        /* The kinds of wait have a picture of their own. */
        bool is_wait = os_column_is_wait(os_column_find_optional(column->name));
        if (are_named || (!is_wait && (column->kind != COLUMN_OS || column->named)))
            picture_column(pictures, column);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(usual) && !are_named; i++)
        picture_column(pictures, report->model->columns.items[usual[i]]);
}

static void choose_lanes(struct page_state *state, const struct report *report)
{
    size_t threads = report->roles->total.threads;
    size_t processes = state->process_tree->row_count;
    if (processes > 1)
        lanes_choose(&state->lanes[PROCESS_LANES], state->process_tree);
    if (report->roles->row_count < threads)
        lanes_choose(&state->lanes[ROLE_LANES], report->roles);
    if (processes == 1 || threads > processes)
        lanes_choose(&state->lanes[THREAD_LANES], state->busiest_threads);
}

static void add_to_lanes(void *context, const struct thread *thread, const struct gains *gains)
{
    struct page_state *state = context;
    for (size_t i = 0; i < LANE_KINDS; i++) {
        if (state->lanes[i].view)
            lanes_add(&state->lanes[i], thread, gains);
    }
}

static void print_lifetimes(const struct pictures *pictures, struct page_state *state)
{
    static const char *const labels[LANE_KINDS] = {"processes", "roles", "threads"};
    const struct report *report = pictures->report;
    bool threads_fit =
        report->roles->total.threads <= MOST_LANES && !state->lanes[PROCESS_LANES].view;
    html(pictures->page, "<section id=lifetimes><h2>Lifetimes</h2>\n");
    struct tabs tabs = {pictures->page, "lifetimes", 0};
    for (size_t i = 0; i < LANE_KINDS; i++) {
        if (!state->lanes[i].view)
            continue;
        tabs_add(&tabs, labels[i], i == THREAD_LANES && threads_fit);
        lanes_print(&state->lanes[i], pictures);
    }
    tabs_end(&tabs);
    html(pictures->page, "</section>\n");
}

static bool has_table(const struct report *report, const struct view *view)
{
    enum grouping by = view->options.by;
    return view == report->view || view->row_count > 1 ||
           (view->row_count && (by == BY_NAME || grouping_breakdown(by) != BREAKDOWN_NONE));
}

static void print_other_table(struct tabs *tabs, const char *label, struct table *table)
{
    if (table->row_count) {
        tabs_add(tabs, label, false);
        html_table(tabs->page, table, (struct table_order){.body_rows = table->row_count});
    }
    table_release(table);
}

/* As fill_rows_table makes them: with a second level, each row is followed by its own. */
static size_t count_body_rows(const struct view *view)
{
    size_t count = view->shown_count;
    for (size_t i = 0; i < view->shown_count; i++) {
        const struct view *inner = view->rows[i]->inner;
        count += inner ? inner->shown_count + (inner->rest_count > 0) : 0;
    }
    return count;
}

static struct table_order order_of(const struct view *view)
{
    const char *sort = view->options.sort;
    struct table_order order = {.body_rows = count_body_rows(view),
                                .is_ascending = view->options.reverse,
                                .is_grouped = view->options.has_second};
    bool is_tree = view->shown_count > 1 && view->rows[0]->family_size;
    if (sort && spelling_same(sort, "name")) {
        order.heading = grouping_names[view->options.by];
        order.is_ascending = !order.is_ascending;
    } else if (view_sorts_by_word(sort)) {
        order.heading = sort;
    } else if (!is_tree) {
        const struct column *column =
            sort ? columns_find(&view->model->columns, sort) : view_usual_column(view);
        order.heading = column ? column->heading : NULL;
    }
    return order;
}

static void print_view_table(FILE *page, const struct report *report, const struct view *view)
{
    html_note_folding(page, view->shown_count, view->shown_count + view->rest_count,
                      "To get them, make the page with --top all, or choose them with --filter, "
                      "or with --by and --sort.");
    struct table table = {.keeps_values = true};
    fill_rows_table(&table, report, view, true);
    html_table(page, &table, order_of(view));
}

static void print_tables(FILE *page, const struct report *report)
{
    static const char *const labels[GROUPING_COUNT] = {
        "threads", "roles",   "processes", "programs",  "ranks",
        "hosts",   "regions", "MPI calls", "functions", "libraries"};
    const struct page_state *state = report->state;
    html(page, "<section id=table data-search><h2>All counts</h2>\n");
    struct tabs tabs = {page, "table", 0};
    struct table table = {.keeps_values = true};
    for (enum grouping by = 0; by <= BY_LIBRARY; by++) {
        const struct view *view = state->views[by];
        if (!has_table(report, view))
            continue;
        tabs_add(&tabs, labels[by], view == report->view);
        print_view_table(page, report, view);
    }
    if (view_is_of_whole_run(report->view))
        fill_process_events_table(&table, report);
    print_other_table(&tabs, "not per thread", &table);
    if (report->repeats.run_count > 1)
        fill_repeats_table(&table, &report->repeats);
    print_other_table(&tabs, "repeats", &table);
    tabs_end(&tabs);
    html(page, "</section>\n");
}

static void print(const struct report *report, FILE *page)
{
    struct page_state *state = report->state;
    for (size_t i = 0; i < state->own_count; i++)
        view_finish(state->own[i]);
    view_show_tree(state->process_tree);
    struct pictures pictures = {.page = page,
                                .report = report,
                                .threads = state->busiest_threads,
                                .functions = state->functions_of_roles};
    choose_columns(&pictures);
    choose_lanes(state, report);
    timeline_read(&pictures.timeline, report->run, report->roles, report->focus,
                  (struct gain_observer){state, add_to_lanes, NULL});

    print_header(page, report);
    html_findings(page, &report->findings);
    if (pictures.column_count) {
        plot_define_textures(page);
        print_mpi_time(&pictures);
        print_bars(&pictures);
        print_states(&pictures);
        print_functions(&pictures);
        print_heat_map(&pictures);
        print_region_bars(&pictures);
    }
    /* Regions and functions have no times, so a filter on them leaves nothing to chart. */
    if (pictures.column_count && !filter_breakdown(&report->request->filter)) {
        print_charts(&pictures);
        print_lifetimes(&pictures, state);
    }
    print_tables(page, report);
    html_end(page);
    timeline_release(&pictures.timeline);
}

const struct report_format report_as_html = {.name = "html",
                                             .default_top = TABLE_ROWS,
                                             .prepare = prepare,
                                             .print = print,
                                             .release = release};
