/* The report for people. */
#include <inttypes.h>
#include <stdlib.h>

#include "record/layout.h"
#include "record/table.h"
#include "tools/output/words.h"
#include "tools/report/rows_table.h"
#include "tools/util/cli.h"
#include "tools/view/mpi.h"

enum { LINE_SIZE = 1024 };

static void describe_size(const struct report *report, struct text *text)
{
    const struct model *model = report->model;
    if (!model->process_count)
        return;
    if (view_is_of_whole_run(report->view))
        TEXT_ADD(text, ", ", words_count(report->roles->total.threads, "thread").text);
    if (model->process_count > 1)
        TEXT_ADD(text, ", ", words_count(model->process_count, "process").text);
    if (model->rank_count)
        TEXT_ADD(text, ", ", words_count(model->rank_count, "rank").text);
    if (model->host_count > 1)
        TEXT_ADD(text, ", ", words_count(model->host_count, "host").text);
}

static void print_heading(const struct report *report, struct page *page)
{
    const struct model *model = report->model;
    page_print_line(page, STYLE_BOLD, model->command ? model->command : "(unknown command)");

    char buffer[LINE_SIZE];
    struct text text = TEXT_IN(buffer);
    outcome_describe(&text, model->outcome);
    struct figure elapsed = model_elapsed(model);
    if (elapsed.present)
        TEXT_ADD(&text, " after ", words_value(elapsed, UNIT_TIME).text);
    describe_size(report, &text);
    struct figure cores = report_cores_busy(report);
    if (cores.present)
        TEXT_ADD(&text, ", ", words_value(cores, UNIT_RATIO).text, " cores busy");
    if (model->delay_ns)
        TEXT_ADD(&text, "; the first ", words_time((double)model->delay_ns).text, " left out");
    if (report->repeats.run_count > 1)
        TEXT_ADD(&text, " (the last of ", words_count(report->repeats.run_count, "run").text, ")");
    page->marks_shown |= elapsed.marks;
    page_print_paragraph(page, STYLE_PLAIN, "", buffer);
    request_print_selection(report->request, page);
}

/* Takes over the text. */
static void print_remark(struct page *page, char *text)
{
    fputc('\n', page->stream);
    page_print_paragraph(page, STYLE_PLAIN, "", text);
    free(text);
}

static void print_spread(struct page *page, const char *what, const char *per, enum unit unit,
                         const struct contrast *contrast)
{
    const struct spread *spread = &contrast->spread;
    char *least = contrast->least ? must_format(" (%s)", contrast->least->label) : must_copy("");
    char *most = contrast->most ? must_format(" (%s)", contrast->most->label) : must_copy("");
    print_remark(page, must_format("%s per %s: min %s%s, mean %s, max %s%s, max/mean %s", what, per,
                                   words_value(spread->min, unit).text, least,
                                   words_value(spread->mean, unit).text,
                                   words_value(spread->max, unit).text, most,
                                   words_value(spread->max_over_mean, UNIT_RATIO).text));
    free(least);
    free(most);
}

static void print_mpi_balance(const struct mpi_balance *balance, struct page *page)
{
    print_spread(page, "compute", "rank", UNIT_TIME,
                 &(struct contrast){balance->rank_count, balance->compute_ns, balance->earliest,
                                    balance->latest});
    char *text = must_format("load balance %s, communication efficiency %s",
                             words_value(balance->load_balance, UNIT_PERCENT).text,
                             words_value(balance->communication_efficiency, UNIT_PERCENT).text);
    page_print_paragraph(page, STYLE_PLAIN, "", text);
    free(text);
}

/* How the rows differ from each other. */
static void print_contrast(const struct report *report, struct page *page)
{
    const struct view *view = report->view;
    const struct column *focus = report->focus;
    enum grouping by = view->options.by;
    bool is_of_cpu = focus->index == OS_CPU_NS;
    struct mpi_balance balance = mpi_balance(report->ranks);
    bool is_of_mpi = focus == report->model->columns.optional[OS_MPI_NS];
    if (balance.rank_count > 1 && (is_of_cpu || is_of_mpi) &&
        (by == BY_RANK || view == report->roles)) {
        print_mpi_balance(&balance, page);
        return;
    }
    /* Ranks that wait in MPI spin, so equal CPU times would pass for balance. */
    if (by == BY_RANK && is_of_cpu && mpi_is_untimed(report->model))
        return;
    struct contrast contrast = {view->total.threads, view_spread(&view->total, focus), NULL, NULL};
    if (by == BY_RANK || by == BY_HOST || by == BY_PROCESS)
        contrast = view_contrast(view, focus);
    else if (by != BY_THREAD)
        return;
    if (contrast.row_count > 1 && contrast.spread.max.present)
        print_spread(page, focus->heading, grouping_names[by], unit_of_column(focus), &contrast);
    if (by == BY_RANK && is_of_cpu && report->model->rank_count > 1 && view_is_of_whole_run(view))
        page_print_paragraph(page, STYLE_DIM, "",
                             "The record has no MPI times. Ranks that wait in MPI spin, so equal "
                             "CPU times do not show balance.");
}

static void add_process_counts(struct table *table, const struct model *model,
                               const struct image *image)
{
    char *label = must_format("%s (pid %" PRId64 "%s%s)", image->program, image->process->pid,
                              model->host_count > 1 ? " on " : "",
                              model->host_count > 1 ? image->process->host : "");
    table_add_row(table, STYLE_PLAIN);
    table_add_text(table, label);
    free(label);
    for (size_t i = 0; i < model->columns.count; i++) {
        const struct column *column = model->columns.items[i];
        if (column->kind == COLUMN_PROCESS_EVENT)
            table_add_value(table, count_value(counts_get(&image->process_counts, i)),
                            unit_of_column(column));
    }
}

void fill_process_events_table(struct table *table, const struct report *report)
{
    const struct model *model = report->model;
    table_add_column(table, "not per thread, so not summed", TABLE_TEXT, 0);
    for (size_t i = 0; i < model->columns.count; i++) {
        if (model->columns.items[i]->kind == COLUMN_PROCESS_EVENT)
            table_add_column(table, model->columns.items[i]->heading, TABLE_NUMBER, 0);
    }
    size_t top = report->view->options.top;
    size_t hidden = 0;
    for (size_t i = 0; i < model->image_count; i++) {
        if (!model->images[i]->process_counts.size)
            continue;
        if (top && table->row_count == top)
            hidden++;
        else
            add_process_counts(table, model, model->images[i]);
    }
    if (hidden)
        table_add_more(table, hidden);
}

void fill_repeats_table(struct table *table, const struct repeats *repeats)
{
    char *heading = must_format("totals of %zu runs", repeats->run_count);
    table_add_column(table, heading, TABLE_TEXT, 0);
    free(heading);
    static const char *const headings[] = {"mean", "std dev", "min", "max"};
    for (size_t i = 0; i < 4; i++)
        table_add_column(table, headings[i], TABLE_NUMBER, 0);
    const struct subject *total = repeats_subject(repeats, SUBJECT_TOTAL, "");
    const struct subject *command = repeats_subject(repeats, SUBJECT_COMMAND, "");
    bool has_threads =
        repeats_summary(repeats, total, repeats_quantity(repeats, os_columns[OS_CPU_NS].name)).runs;
    for (size_t i = 0; i < repeats->quantity_count; i++) {
        const struct quantity *quantity = &repeats->quantities[i];
        bool of_total = has_threads || strcmp(quantity->name, QUANTITY_ELAPSED) == 0;
        struct summary summary = repeats_summary(repeats, of_total ? total : command, quantity);
        if (!summary.runs || !quantity_is_usual(quantity, &summary))
            continue;
        enum unit unit = unit_named(quantity->name, quantity->is_metric);
        table_add_row(table, STYLE_PLAIN);
        table_add_text(table, quantity->heading);
        table_add_value(table, summary.mean, unit);
        table_add_value(table, figure_ratio(summary.deviation, summary.mean), UNIT_NOISE);
        table_add_value(table, summary.min, unit);
        table_add_value(table, summary.max, unit);
    }
}

static const char *suggest_other_view(const struct report *report)
{
    const struct model *model = report->model;
    if (report->view != report->roles)
        return "";
    if (model->rank_count > 1)
        return model->columns.optional[OS_MPI_NS] ? " (try --by rank or --by mpi)"
                                                  : " (try --by rank)";
    if (model->profile_event)
        return " (try --by function)";
    if (model->process_count > 1)
        return model->process_count > USUAL_THREAD_ROWS ? " (try --by process --top 10)"
                                                        : " (try --by process)";
    return report->view->rest_count ? " (try --top all)" : "";
}

static void print_footer(const struct report *report, const struct page *page)
{
    if (!report->catalog)
        return;
    const char *hint = suggest_other_view(report);
    bool names_run = !strstr(report->catalog->place, report->run->id);
    char *text = must_format("Record: %s%s%s%s", report->catalog->place, names_run ? ", run " : "",
                             names_run ? report->run->id : "", hint);
    /* It is neither wrapped nor cut, so that the path can be copied. */
    char *printable = printable_copy(text);
    page_print_styled(page, STYLE_DIM, printable);
    fputc('\n', page->stream);
    free(printable);
    free(text);
}

void report_print_page(const struct report *report, struct page *page)
{
    print_heading(report, page);
    struct table table = {0};
    fill_rows_table(&table, report, report->view, false);
    table_print(&table, page);
    print_contrast(report, page);
    fill_waits_table(&table, report->view);
    table_print(&table, page);
    if (report->view == report->roles)
        fill_functions_table(&table, report);
    table_print(&table, page);
    if (report->view == report->roles && report->regions->row_count)
        fill_rows_table(&table, report, report->regions, false);
    table_print(&table, page);
    if (view_is_of_whole_run(report->view))
        fill_process_events_table(&table, report);
    table_print(&table, page);
    if (report->repeats.run_count > 1)
        fill_repeats_table(&table, &report->repeats);
    table_print(&table, page);
    fputc('\n', page->stream);
    findings_print(&report->findings, page);
    page_print_legend(page);
    print_footer(report, page);
}

static void print(const struct report *report, FILE *stream)
{
    struct page page = page_on(stream);
    report_print_page(report, &page);
}

const struct report_format report_as_table = {
    .name = "table", .default_top = USUAL_THREAD_ROWS, .reads_by_index = true, .print = print};
