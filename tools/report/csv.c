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
static void identity_of_outer_row(const struct report *report, const struct row *row,
                                  struct identity *outer)
{
    const struct request *request = report->request;
    outer->count = 0;
    if (!request->has_second)
        return;
    struct identity all;
    struct identity inner;
    identity_of_row(report->model, request->second, NULL, &inner);
    identity_of_row(report->model, request->by, row, &all);
    all.fields[0].name = grouping_heading(request->by);
    for (size_t i = 0; i < all.count; i++) {
        const char *name = all.fields[i].name;
        bool tells_apart = i == 0 || strcmp(name, "tid") == 0 || strcmp(name, "pid") == 0 ||
                           strcmp(name, "library") == 0;
        if (tells_apart && !has_field(&inner, name))
            outer->fields[outer->count++] = all.fields[i];
    }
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
    identity_of_outer_row(report, NULL, &identity);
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
    for (unsigned i = 0; i < MARK_KINDS; i++) {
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

static void print_row(struct printer *printer, const struct view *view, const struct row *row)
{
    const struct report *report = printer->report;
    struct identity identity;
    identity_of_row(report->model, view->options.by, row, &identity);
    print_identity(printer, &identity);
    for (size_t i = 0; i < report->column_count; i++)
        print_value(printer, report->columns[i]->name, view_value(view, row, report->columns[i]));
    struct spread spread = view_spread(row, report->focus);
    struct figure focus_values[] = {view_share(view, row, report->focus), spread.min, spread.mean,
                                    spread.max, spread.max_over_mean};
    for (size_t i = 0; i < ARRAY_LENGTH(focus_fields); i++)
        print_value(printer, focus_fields[i], focus_values[i]);
    for (size_t i = 0; i < MARK_KINDS; i++) {
        struct text *list = &printer->marked[i];
        csv_text(&printer->csv, list->data);
        *list = text_in(list->data, list->capacity);
    }
    csv_end_line(&printer->csv);
}

static void print_rows(struct printer *printer)
{
    const struct view *view = printer->report->view;
    for (size_t i = 0; i < view->shown_count; i++) {
        const struct row *row = view->rows[i];
        if (!view->options.has_second)
            print_row(printer, view, row);
        for (size_t each = 0; row->inner && each < row->inner->shown_count; each++) {
            struct identity outer;
            identity_of_outer_row(printer->report, row, &outer);
            print_identity(printer, &outer);
            print_row(printer, row->inner, row->inner->rows[each]);
        }
    }
}

static void print(const struct report *report, FILE *stream)
{
    size_t size = (size_t)16 * (MAX_IDENTITY_FIELDS + ARRAY_LENGTH(focus_fields));
    for (size_t i = 0; i < report->column_count; i++)
        size += strlen(report->columns[i]->name) + 1;
    char *buffer = must_allocate(MARK_KINDS, size);
    struct printer printer = {.report = report, .csv.stream = stream};
    for (size_t i = 0; i < MARK_KINDS; i++)
        printer.marked[i] = text_in(buffer + i * size, size);

    print_headings(&printer.csv, report);
    print_rows(&printer);
    free(buffer);
    if (report->repeats.run_count > 1)
        cli_warn("The rows are those of the last of %zu runs.", report->repeats.run_count);
    findings_warn(&report->findings);
}

const struct report_format report_as_csv = {.name = "csv", .print = print};
