/* The report's rows as CSV. docs/command.md describes it. */
#include "tools/output/csv.h"

#include <stdlib.h>

#include "base/array.h"
#include "tools/report/contents.h"
#include "tools/report/identity.h"
#include "tools/util/cli.h"

static const char *const focus_fields[] = {"share", "min", "mean", "max", "max_over_mean"};

static void print_headings(struct csv *csv, const struct report *report)
{
    struct identity identity;
    identity_of_row(report->view, NULL, &identity);
    for (size_t i = 0; i < identity.count; i++)
        csv_text(csv, identity.fields[i].name);
    for (size_t i = 0; i < report->column_count; i++)
        csv_text(csv, report->columns[i]->name);
    for (size_t i = 0; i < ARRAY_LENGTH(focus_fields); i++)
        csv_text(csv, focus_fields[i]);
    for (size_t i = 0; i < MARK_KINDS; i++)
        csv_text(csv, mark_names[i]);
    csv_end_line(csv);
}

/* For each mark, the headings of the row's values that carry it. */
struct marked {
    struct text lists[MARK_KINDS];
};

static void print_value(struct csv *csv, struct marked *marked, const char *name,
                        struct figure value)
{
    csv_value(csv, value);
    for (unsigned i = 0; i < MARK_KINDS; i++) {
        if (value.present && value.marks & 1U << i)
            TEXT_ADD(&marked->lists[i], marked->lists[i].length ? " " : "", name);
    }
}

static void print_row(struct csv *csv, struct marked *marked, const struct report *report,
                      const struct row *row)
{
    struct identity identity;
    identity_of_row(report->view, row, &identity);
    for (size_t i = 0; i < identity.count; i++) {
        if (identity.fields[i].text)
            csv_text(csv, identity.fields[i].text);
        else
            print_value(csv, marked, identity.fields[i].name, identity.fields[i].number);
    }
    for (size_t i = 0; i < report->column_count; i++)
        print_value(csv, marked, report->columns[i]->name,
                    view_value(report->view, row, report->columns[i]));
    struct spread spread = sums_spread(&row->sums, report->focus->index);
    struct figure focus_values[] = {view_share(report->view, row, report->focus), spread.min,
                                    spread.mean, spread.max, spread.max_over_mean};
    for (size_t i = 0; i < ARRAY_LENGTH(focus_fields); i++)
        print_value(csv, marked, focus_fields[i], focus_values[i]);
    for (size_t i = 0; i < MARK_KINDS; i++) {
        csv_text(csv, marked->lists[i].data);
        marked->lists[i] = text_in(marked->lists[i].data, marked->lists[i].capacity);
    }
    csv_end_line(csv);
}

static void print(const struct report *report, FILE *stream)
{
    size_t size = (size_t)16 * (MAX_IDENTITY_FIELDS + ARRAY_LENGTH(focus_fields));
    for (size_t i = 0; i < report->column_count; i++)
        size += strlen(report->columns[i]->name) + 1;
    char *buffer = must_allocate(MARK_KINDS, size);
    struct marked marked;
    for (size_t i = 0; i < MARK_KINDS; i++)
        marked.lists[i] = text_in(buffer + i * size, size);

    struct csv csv = {.stream = stream};
    print_headings(&csv, report);
    for (size_t i = 0; i < report->view->shown_count; i++)
        print_row(&csv, &marked, report, view_row(report->view, i));
    free(buffer);
    if (report->repeats.run_count > 1)
        cli_warn("The rows are those of the last of %zu runs.", report->repeats.run_count);
    findings_warn(&report->findings);
}

const struct report_format report_as_csv = {.name = "csv", .reads_by_index = true, .print = print};
