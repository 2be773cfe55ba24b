/* The report as JSON. docs/report.md describes it. */
#include "tools/output/json_writer.h"
#include "tools/report/contents.h"
#include "tools/report/identity.h"
#include "tools/view/mpi.h"

enum { REPORT_FORMAT = 1 };

struct document {
    const struct report *report;
    struct json_writer out;
};

static struct figure value_of(const struct document *document, const struct row *row, size_t index)
{
    const struct report *report = document->report;
    return view_value(report->view, row, report->columns[index]);
}

static void write_values(struct document *document, const char *key, const struct row *row,
                         bool metrics)
{
    const struct report *report = document->report;
    write_object(&document->out, key);
    for (size_t i = 0; i < report->column_count; i++) {
        if ((report->columns[i]->kind == COLUMN_METRIC) == metrics)
            write_value(&document->out, report->columns[i]->name, value_of(document, row, i));
    }
    write_end(&document->out);
}

static void write_sums(struct document *document, const struct row *row)
{
    const struct report *report = document->report;
    struct json_writer *out = &document->out;
    write_values(document, "counts", row, false);
    write_values(document, "metrics", row, true);
    bool estimated = false;
    write_object(out, "marks");
    for (size_t i = 0; i < report->column_count; i++) {
        struct figure value = value_of(document, row, i);
        if (value.marks)
            write_marks(out, report->columns[i]->name, value.marks);
        estimated = estimated || (value.present && value.coverage < 1);
    }
    write_end(out);
    write_object(out, "coverage");
    for (size_t i = 0; estimated && i < report->column_count; i++) {
        struct figure value = value_of(document, row, i);
        if (value.present && value.coverage < 1)
            write_value(out, report->columns[i]->name, figure_real(value.coverage, 0));
    }
    write_end(out);
}

static void write_spread(struct json_writer *out, struct spread spread)
{
    write_value(out, "min", spread.min);
    write_value(out, "mean", spread.mean);
    write_value(out, "max", spread.max);
    write_value(out, "max_over_mean", spread.max_over_mean);
}

/* Null if it is the sum of nothing. */
static void write_sum(struct document *document, const char *key, const struct row *row)
{
    if (!row->sums.members) {
        write_string(&document->out, key, NULL);
        return;
    }
    write_object(&document->out, key);
    if (row->end_ns || row->threads) {
        write_integer(&document->out, "threads", (int64_t)row->threads);
        write_spread(&document->out, view_spread(row, document->report->focus));
    }
    write_sums(document, row);
    write_end(&document->out);
}

static void write_rows(struct document *document, const char *key, const struct view *view);

static void write_rows_and_rest(struct document *document, const struct view *view)
{
    static const struct view no_rows;
    view = view ? view : &no_rows;
    write_rows(document, "rows", view);
    write_integer(&document->out, "rows_left_out", (int64_t)view->rest_count);
    write_sum(document, "rest", &view->rest);
}

static void write_row(struct document *document, const struct view *view, const struct row *row)
{
    struct json_writer *out = &document->out;
    enum grouping by = view->options.by;
    bool is_top_function = view->outer && view->outer == document->report->functions_of_roles;
    const struct column *focus =
        is_top_function ? view_usual_column(view) : document->report->focus;
    struct identity identity;
    identity_of_row(view->model, by, row, &identity);
    write_object(out, NULL);
    for (size_t i = 0; i < identity.count; i++) {
        const struct identity_field *field = &identity.fields[i];
        if (field->text)
            write_string(out, field->name, field->text);
        else
            write_value(out, field->name, field->number);
    }
    write_sums(document, row);
    if (grouping_adds_up(by))
        write_value(out, "share", view_share(view, row, focus));
    if (by != BY_THREAD)
        write_spread(out, view_spread(row, focus));
    if (by == BY_REGION)
        write_boolean(out, "unclosed", row->part->unclosed);
    if (by == BY_REGION && row->part->is_openmp) {
        write_object(out, "wait");
        write_sums(document, &(struct row){.sums = row->part->wait});
        write_end(out);
    }
    if (view->options.has_second)
        write_rows_and_rest(document, row->inner);
    write_end(out);
}

static void write_rows(struct document *document, const char *key, const struct view *view)
{
    write_array(&document->out, key);
    for (size_t i = 0; i < view->shown_count; i++)
        write_row(document, view, view_row(view, i));
    write_end(&document->out);
}

static void write_run(struct document *document)
{
    const struct report *report = document->report;
    const struct model *model = report->model;
    struct json_writer *out = &document->out;
    write_object(out, "run");
    write_string(out, "id", model->run);
    write_string(out, "series", report->run ? report->run->series : NULL);
    write_string(out, "command", model->command);
    write_string(out, "how", ending_name(model->outcome.how));
    if (model->outcome.how == ENDING_EXIT || model->outcome.how == ENDING_SIGNAL)
        write_integer(out, model->outcome.how == ENDING_EXIT ? "status" : "signal",
                      model->outcome.code);
    write_integer(out, "start_unix_ns", model->start_unix_ns);
    write_value(out, "elapsed_ns", model_elapsed(model));
    write_integer(out, "processes", (int64_t)model->process_count);
    write_integer(out, "ranks", (int64_t)model->rank_count);
    write_integer(out, "hosts", (int64_t)model->host_count);
    write_boolean(out, "complete",
                  !model_has_gaps(model) && !model->losses.is_notable &&
                      !model->lacks_first_program);
    write_integer(out, "lost_lines", model->lost_lines);
    write_integer(out, "damaged_lines", (int64_t)model->damaged_lines);
    write_end(out);
}

static void write_window(struct json_writer *out, const struct window *window)
{
    if (!window->set) {
        write_string(out, "window", NULL);
        return;
    }
    write_object(out, "window");
    write_integer(out, "from_ns", window->from_ns);
    write_value(out, "to_ns",
                window->to_ns == INT64_MAX ? (struct figure){0} : figure_whole(window->to_ns, 0));
    write_end(out);
}

static void write_columns(struct json_writer *out, const struct columns *columns)
{
    static const char *const kinds[] = {"os", "event", "process_event", "metric", "peak"};
    write_array(out, "columns");
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = columns->items[i];
        write_object(out, NULL);
        write_string(out, "name", column->name);
        write_string(out, "kind", kinds[column->kind]);
        write_string(out, "source", column->source);
        write_string(out, "formula", column->formula_text);
        write_array(out, "missing");
        for (size_t reason = 0; reason < column->reason_count; reason++)
            write_string(out, NULL, column->reasons[reason]);
        write_end(out);
        write_end(out);
    }
    write_end(out);
}

static void write_process_events(struct json_writer *out, const struct model *model)
{
    for (size_t each = 0; each < model->image_count; each++) {
        const struct image *image = model->images[each];
        for (size_t i = 0; image->process_counts.size && i < model->columns.count; i++) {
            if (model->columns.items[i]->kind != COLUMN_PROCESS_EVENT)
                continue;
            struct figure value = count_value(counts_get(&image->process_counts, i));
            write_object(out, NULL);
            write_string(out, "program", image->program);
            write_integer(out, "pid", image->process->pid);
            write_string(out, "host", image->process->host);
            write_string(out, "event", model->columns.items[i]->name);
            write_value(out, "count", value);
            write_marks(out, "marks", value.marks);
            write_end(out);
        }
    }
}

static void write_outside_threads(struct document *document)
{
    const struct model *model = document->report->model;
    bool whole = view_is_of_whole_run(document->report->view);
    static const struct sums none;
    write_object(&document->out, "accounts");
    for (size_t i = 0; i < ACCOUNT_COUNT; i++)
        write_sum(document, account_name(i),
                  &(struct row){.sums = whole ? model->accounts[i] : none});
    write_end(&document->out);
    write_sum(document, "whole_command",
              &(struct row){.sums = whole ? *model_whole_command(model) : none});
    write_array(&document->out, "process_events");
    if (whole)
        write_process_events(&document->out, model);
    write_end(&document->out);
}

static void write_repeats(struct json_writer *out, const struct repeats *repeats)
{
    const struct subject *total = repeats_subject(repeats, SUBJECT_TOTAL, "");
    write_array(out, "repeats");
    for (size_t i = 0; repeats->run_count > 1 && i < repeats->quantity_count; i++) {
        struct summary summary = repeats_summary(repeats, total, &repeats->quantities[i]);
        write_object(out, NULL);
        write_string(out, "name", repeats->quantities[i].name);
        write_summary(out, &summary);
        write_end(out);
    }
    write_end(out);
}

static void write_mpi_balance(struct json_writer *out, const struct view *ranks)
{
    struct mpi_balance balance = mpi_balance(ranks);
    if (!balance.rank_count) {
        write_string(out, "mpi", NULL);
        return;
    }
    write_object(out, "mpi");
    write_value(out, "load_balance", balance.load_balance);
    write_value(out, "communication_efficiency", balance.communication_efficiency);
    write_value(out, "parallel_efficiency", balance.parallel_efficiency);
    write_integer(out, "late_rank", balance.latest->image->rank);
    write_value(out, "saving_ns", balance.saving_ns);
    write_marks(out, "marks", balance.load_balance.marks);
    write_end(out);
}

static void print(const struct report *report, FILE *stream)
{
    struct document document = {report, {.stream = stream, .lines_to_depth = 2}};
    struct json_writer *out = &document.out;
    write_object(out, NULL);
    write_integer(out, "format", REPORT_FORMAT);
    write_run(&document);
    write_string(out, "by", grouping_names[report->request->by]);
    write_string(out, "then_by",
                 report->request->has_second ? grouping_names[report->request->second] : NULL);
    write_string(out, "focus", report->focus->name);
    write_window(out, &report->model->window);
    write_columns(out, &report->model->columns);
    write_rows_and_rest(&document, report->view);
    write_sum(&document, "total",
              grouping_adds_up(report->request->by) ? &report->view->total : &report->roles->total);
    write_outside_threads(&document);
    write_rows(&document, "regions", report->regions);
    write_rows(&document, "top_functions", report->functions_of_roles);
    write_mpi_balance(out, report->ranks);
    write_repeats(out, &report->repeats);
    write_findings(out, &report->findings);
    write_end(out);
}

const struct report_format report_as_json = {
    .name = "json", .reads_by_index = true, .print = print};
