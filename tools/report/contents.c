#include "tools/report/contents.h"

#include <stdlib.h>

#include "record/layout.h"
#include "tools/output/words.h"
#include "tools/util/cli.h"

enum { SECOND_LEVEL_ROWS = 8, FUNCTIONS_OF_A_ROLE = 3 };

static struct view *add_view(struct report *report, struct view_options options)
{
    options.filter = &report->request->filter;
    struct view *view = view_new(report->model, options);
    view_attach(view);
    return view;
}

static struct view_options requested_options(const struct report *report)
{
    const struct request *request = report->request;
    size_t default_top = report->format->default_top;
    size_t top = request->top == TOP_ALL ? 0 : request->top ? request->top : default_top;
    return (struct view_options){.by = request->by,
                                 .has_second = request->has_second,
                                 .second = request->second,
                                 .sort = report->sort,
                                 .reverse = report->reverse,
                                 .top = top,
                                 .read_by_index = report->format->reads_by_index,
                                 .second_top =
                                     !request->top && default_top ? SECOND_LEVEL_ROWS : top};
}

/* One of the views that every report needs. The requested view serves if it has the same rows. */
static struct view *standard_view(struct report *report, enum grouping by, size_t top)
{
    if (by == report->request->by && !report->request->has_second)
        return report->view;
    return add_view(report, (struct view_options){.by = by, .top = top});
}

static void add_profiled_thread(void *context, const struct thread *thread)
{
    struct view *view = context;
    if (view->model->profile_column)
        view_add_thread(view, thread);
}

static void add_functions_of_roles(struct report *report)
{
    report->functions_of_roles =
        view_new(report->model, (struct view_options){.by = BY_NAME,
                                                      .has_second = true,
                                                      .second = BY_FUNCTION,
                                                      .filter = &report->request->filter,
                                                      .top = VIEW_TOP_FOR_FINDINGS,
                                                      .second_top = FUNCTIONS_OF_A_ROLE});
    model_observe(report->model, (struct observer){.context = report->functions_of_roles,
                                                   .on_thread = add_profiled_thread});
}

void report_prepare(struct report *report)
{
    const struct request *request = report->request;
    bool cuts_regions = report->format->default_top && request->top != TOP_ALL;
    report->model = request_new_model(request);
    report->view = add_view(report, requested_options(report));
    report->roles = standard_view(report, BY_NAME, VIEW_TOP_FOR_FINDINGS);
    report->ranks = standard_view(report, BY_RANK, VIEW_TOP_FOR_FINDINGS);
    report->regions = standard_view(report, BY_REGION, cuts_regions ? USUAL_REGION_ROWS : 0);
    add_functions_of_roles(report);
    report->rules = rules_attach(report->model, &request->filter);
    if (report->format->prepare)
        report->format->prepare(report);
}

static bool has_own_view(const struct report *report)
{
    const struct view *view = report->view;
    return view != report->roles && view != report->ranks && view != report->regions;
}

static int choose_columns(struct report *report)
{
    const struct request *request = report->request;
    const struct columns *columns = &report->model->columns;
    report->columns = must_allocate(request->column_count + columns->count, sizeof(void *));
    for (size_t i = 0; i < request->column_count; i++) {
        const struct column *column = columns_require(columns, request->columns[i], "--columns");
        if (!column)
            return -1;
        report->columns[report->column_count++] = column;
    }
    for (size_t pass = 0; !request->column_count && pass < 2; pass++) {
        for (size_t i = 0; i < columns->count; i++) {
            const struct column *column = columns->items[i];
            if (pass == 0 ? column_is_count(column) : column->kind == COLUMN_METRIC)
                report->columns[report->column_count++] = column;
        }
    }
    report->focus = view_usual_column(report->view);
    if (report->sort && !view_sorts_by_word(report->sort)) {
        const struct column *column = columns_require(columns, report->sort, "--sort");
        if (!column)
            return -1;
        if (column_is_summed(column))
            report->focus = column;
    }
    return 0;
}

/* Also if only its second level is. */
static bool is_empty(const struct view *view)
{
    for (size_t i = 0; i < view->row_count; i++) {
        if (view->rows[i]->inner)
            return false;
    }
    return view->options.has_second || !view->shown_count;
}

static void explain_empty_view(struct report *report)
{
    const struct request *request = report->request;
    static const char *const absences[] = {
        [BREAKDOWN_REGION] = "The run has no regions. They come from OpenMP, from threadstat.h, or "
                             "from the setting `functions`.",
        [BREAKDOWN_MPI] = "The run has no timed MPI calls.",
        [BREAKDOWN_PROFILE] =
            "The run has no profile; 'threadstat run --profile cpu' records one."};
    enum breakdown breakdown = view_breakdown(report->view);
    const char *noun = breakdown == BREAKDOWN_REGION ? "region" : breakdown ? "function" : "thread";
    if (request->filter.count)
        findings_add(&report->findings, FINDING_NOTE, "empty", "No %s passes the filter.", noun);
    else if (request->window.set)
        findings_add(&report->findings, FINDING_NOTE, "empty",
                     "No thread ran in the window; the run lasted %s.",
                     words_value(model_elapsed(report->model), UNIT_TIME).text);
    else if (breakdown)
        findings_add(&report->findings, FINDING_NOTE, "empty", "%s", absences[breakdown]);
    else if (!report->model->unmeasured.count)
        findings_add(&report->findings, FINDING_NOTE, "empty",
                     "The run has no measured thread. With `include` or `exclude`, a script goes "
                     "by its interpreter's name.");
}

int report_complete(struct report *report)
{
    if (!request_check_metrics(report->request, report->model) || choose_columns(report) != 0)
        return -1;
    view_finish(report->roles);
    view_finish(report->ranks);
    view_finish(report->regions);
    view_finish(report->functions_of_roles);
    if (has_own_view(report))
        view_finish(report->view);
    bool top_named = report->request->top && report->request->top != TOP_ALL;
    if (report->request->by == BY_PROCESS && !report->sort && !report->reverse && !top_named &&
        !report->request->has_second)
        view_show_tree(report->view);
    repeats_add(&report->repeats, report->roles, false, NULL);
    struct evidence evidence = {report->model, report->roles, report->ranks, report->regions};
    rules_apply(report->rules, &evidence, &report->findings);
    if (is_empty(report->view))
        explain_empty_view(report);
    return 0;
}

static struct view *load_view(const struct report *report, const struct run_entry *run,
                              struct view_options options)
{
    options.filter = &report->request->filter;
    struct view *view = view_new(request_new_model(report->request), options);
    view_attach(view);
    if (model_load(view->model, run) != 0) {
        report_free_view_of_run(view);
        return NULL;
    }
    view_finish(view);
    return view;
}

struct view *report_view_of_run(const struct report *report, const struct run_entry *run)
{
    return load_view(report, run, requested_options(report));
}

void report_free_view_of_run(struct view *view)
{
    struct model *model = view->model;
    view_free(view);
    model_free(model);
}

static int add_earlier_repeat(struct report *report, const struct run_entry *run)
{
    struct view *view = load_view(report, run, (struct view_options){.by = BY_HOST});
    if (!view)
        return -1;
    repeats_add(&report->repeats, view, false, NULL);
    if (report->keeps_symbols)
        model_save_symbols(view->model, run);
    report_free_view_of_run(view);
    return 0;
}

int report_build(struct report *report, const struct catalog *catalog)
{
    report->catalog = catalog;
    report->run = catalog->chosen[catalog->chosen_count - 1];
    for (size_t i = 0; i + 1 < catalog->chosen_count; i++) {
        if (add_earlier_repeat(report, catalog->chosen[i]) != 0)
            return -1;
    }
    report_prepare(report);
    if (model_load(report->model, report->run) != 0 || report_complete(report) != 0)
        return -1;
    if (report->keeps_symbols)
        model_save_symbols(report->model, report->run);
    if (report->repeats.failed_runs && catalog->chosen_count > 1)
        findings_add(&report->findings, FINDING_WARNING, "failed_repeats",
                     "The command failed in %zu of the %zu runs.", report->repeats.failed_runs,
                     catalog->chosen_count);
    if (catalog->run_count > catalog->chosen_count && !report->names_run)
        findings_add(&report->findings, FINDING_NOTE, "other_runs",
                     "The record holds %zu runs, and this is the newest; --run chooses another, "
                     "and --list-runs lists them.",
                     catalog->run_count);
    return 0;
}

bool report_column_is_worth_drawing(const struct report *report, const struct column *column)
{
    struct figure total = view_value(report->roles, &report->roles->total, column);
    return total.present && column->kind != COLUMN_PEAK &&
           (total.number != 0 || column->kind != COLUMN_OS);
}

struct figure report_cores_busy(const struct report *report)
{
    if (!view_is_of_whole_run(report->view))
        return (struct figure){0};
    struct figure cpu = sums_value(model_whole_command(report->model), OS_CPU_NS);
    struct figure recorded = view_recorded_cpu(report->roles);
    /* The kernel's totals lack the children that nobody waited for, which may outlive it. */
    struct figure elapsed = model_elapsed(report->model);
    if (cpu.present && cpu.number >= recorded.number)
        return figure_ratio(cpu, elapsed);
    elapsed.number = (double)report->model->end_ns;
    return figure_ratio(recorded, elapsed);
}

void report_release(struct report *report)
{
    if (report->model && report->format->release)
        report->format->release(report);
    if (has_own_view(report))
        view_free(report->view);
    view_free(report->roles);
    view_free(report->ranks);
    view_free(report->regions);
    view_free(report->functions_of_roles);
    rules_free(report->rules);
    model_free(report->model);
    repeats_release(&report->repeats);
    findings_release(&report->findings);
    free(report->columns);
}
