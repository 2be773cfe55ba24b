/* The report's rows as CSV. docs/report.md describes it. */
#include "tools/output/csv.h"

#include <stdlib.h>

#include "base/array.h"
#include "tools/report/contents.h"
#include "tools/report/identity.h"
#include "tools/util/cli.h"

static const char *const focus_fields[] = {"share", "min", "mean", "max", "max_over_mean"};

struct printer {
    const struct report *report;
    struct csv csv;
    /* The report's columns and focus in the run that is being printed; NULL where it lacks one. */
    const struct column **columns, *focus;
    struct text
        marked[MARK_KINDS]; /* for each mark, the headings of this line's values that have it */
};

static bool has_field(const struct identity *identity, const char *name)
{
    for (size_t i = 0; i < identity->count; i++) {
        if (strcmp(identity->fields[i].name, name) == 0)
            return true;
    }
    return false;
}

/* With two levels, a line is a row of the second. These fields say which row of the first it is in.
 */
static void identity_of_outer_row(const struct report *report, const struct model *model,
                                  const struct row *row, struct identity *outer)
{
    const struct request *request = report->request;
    outer->count = 0;
    if (!request->has_second)
        return;
    struct identity all;
    struct identity inner;
    identity_of_row(model, request->second, NULL, &inner);
    identity_of_row(model, request->by, row, &all);
    all.fields[0].name = grouping_heading(request->by);
    for (size_t i = 0; i < all.count; i++) {
        const char *name = all.fields[i].name;
        bool tells_apart = i == 0 || strcmp(name, "tid") == 0 || strcmp(name, "pid") == 0 ||
                           strcmp(name, "library") == 0;
        if (tells_apart && !has_field(&inner, name))
            outer->fields[outer->count++] = all.fields[i];
    }
}

/* A series has the rows of every repeat. These fields say which it is. */
static void identity_of_repeat(const struct report *report, const struct model *model,
                               struct identity *identity)
{
    const struct request *request = report->request;
    bool has_own_elapsed = (request->has_second ? request->second : request->by) == BY_REGION;
    identity->count = report->repeats.run_count > 1 ? 2 : 0;
    identity->fields[0] = (struct identity_field){.name = "run", .text = model->run};
    identity->fields[1] =
        (struct identity_field){.name = has_own_elapsed ? "run_elapsed_ns" : QUANTITY_ELAPSED,
                                .number = model_elapsed(model)};
}

static void print_names(struct csv *csv, const struct identity *identity)
{
    for (size_t i = 0; i < identity->count; i++)
        csv_text(csv, identity->fields[i].name);
}

static void print_headings(struct csv *csv, const struct report *report)
{
    const struct request *request = report->request;
    struct identity identity;
    identity_of_repeat(report, report->model, &identity);
    print_names(csv, &identity);
    identity_of_outer_row(report, report->model, NULL, &identity);
    print_names(csv, &identity);
    identity_of_row(report->model, request->has_second ? request->second : request->by, NULL,
                    &identity);
    print_names(csv, &identity);
    for (size_t i = 0; i < report->column_count; i++)
        csv_text(csv, report->columns[i]->name);
    for (size_t i = 0; i < ARRAY_LENGTH(focus_fields); i++)
        csv_text(csv, focus_fields[i]);
    for (size_t i = 0; i < MARK_KINDS; i++)
        csv_text(csv, mark_names[i]);
    csv_end_line(csv);
}

static void print_value(struct printer *printer, const char *name, struct figure value)
{
    csv_value(&printer->csv, value);
    for (unsigned i = 0; value.marks && i < MARK_KINDS; i++) {
        if (value.present && value.marks & 1U << i)
            TEXT_ADD(&printer->marked[i], printer->marked[i].length ? " " : "", name);
    }
}

static void print_identity(struct printer *printer, const struct identity *identity)
{
    for (size_t i = 0; i < identity->count; i++) {
        if (identity->fields[i].text)
            csv_text(&printer->csv, identity->fields[i].text);
        else
            print_value(printer, identity->fields[i].name, identity->fields[i].number);
    }
}

/* `outer` is NULL if there is only one level. */
static void print_row(struct printer *printer, const struct view *view, const struct row *outer,
                      const struct row *row)
{
    const struct report *report = printer->report;
    struct identity identity;
    identity_of_repeat(report, view->model, &identity);
    print_identity(printer, &identity);
    identity_of_outer_row(report, view->model, outer, &identity);
    print_identity(printer, &identity);
    identity_of_row(view->model, view->options.by, row, &identity);
    print_identity(printer, &identity);
    for (size_t i = 0; i < report->column_count; i++) {
        const struct column *column = printer->columns[i];
        print_value(printer, report->columns[i]->name,
                    column ? view_value(view, row, column) : (struct figure){0});
    }
    const struct column *focus = printer->focus;
    struct spread spread = focus ? view_spread(row, focus) : (struct spread){0};
    struct figure focus_values[] = {focus ? view_share(view, row, focus) : (struct figure){0},
                                    spread.min, spread.mean, spread.max, spread.max_over_mean};
    for (size_t i = 0; i < ARRAY_LENGTH(focus_fields); i++)
        print_value(printer, focus_fields[i], focus_values[i]);
    for (size_t i = 0; i < MARK_KINDS; i++) {
        struct text *list = &printer->marked[i];
        csv_text(&printer->csv, list->data);
        *list = text_in(list->data, list->capacity);
    }
    csv_end_line(&printer->csv);
}

static void print_rows(struct printer *printer, const struct view *view)
{
    const struct report *report = printer->report;
    for (size_t i = 0; i < report->column_count; i++)
        printer->columns[i] = columns_find(&view->model->columns, report->columns[i]->name);
    printer->focus = columns_find(&view->model->columns, report->focus->name);
    for (size_t i = 0; i < view->shown_count; i++) {
        const struct row *row = view_row(view, i);
        if (!view->options.has_second)
            print_row(printer, view, NULL, row);
        for (size_t each = 0; row->inner && each < row->inner->shown_count; each++)
            print_row(printer, row->inner, row, row->inner->rows[each]);
    }
}

static void print_earlier_repeats(struct printer *printer)
{
    const struct catalog *catalog = printer->report->catalog;
    for (size_t i = 0; catalog && i + 1 < catalog->chosen_count; i++) {
        struct view *view = report_view_of_run(printer->report, catalog->chosen[i]);
        if (!view)
            exit(EXIT_ERROR);
        print_rows(printer, view);
        report_free_view_of_run(view);
    }
}

static void print(const struct report *report, FILE *stream)
{
    size_t size = (size_t)32 * (MAX_IDENTITY_FIELDS + ARRAY_LENGTH(focus_fields));
    for (size_t i = 0; i < report->column_count; i++)
        size += strlen(report->columns[i]->name) + 1;
    char *buffer = must_allocate(MARK_KINDS, size);
    struct printer printer = {.report = report,
                              .csv.stream = stream,
                              .columns = must_allocate(report->column_count, sizeof(void *))};
    for (size_t i = 0; i < MARK_KINDS; i++)
        printer.marked[i] = text_in(buffer + i * size, size);

    print_headings(&printer.csv, report);
    print_earlier_repeats(&printer);
    print_rows(&printer, report->view);
    free(printer.columns);
    free(buffer);
    findings_warn(&report->findings);
}

const struct report_format report_as_csv = {.name = "csv", .reads_by_index = true, .print = print};
