/* An experiment as CSV: its changes, or its scaling tables if it has any. */
#include "tools/output/csv.h"

#include "base/array.h"
#include "tools/diff/formats.h"

static void print_texts(struct csv *csv, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        csv_text(csv, texts[i]);
}

static void print_summary(struct csv *csv, const struct summary *summary)
{
    csv_value(csv, summary->mean);
    csv_value(csv, summary->deviation);
    csv_value(csv, figure_whole((int64_t)summary->runs, 0));
}

static void print_significance(struct csv *csv, struct figure noise, bool beyond_noise)
{
    csv_text(csv, !noise.present ? "" : beyond_noise ? "true" : "false");
}

static void print_marks(struct csv *csv, unsigned marks)
{
    for (unsigned i = 0; i < MARK_KINDS; i++)
        csv_text(csv, marks & 1U << i ? "true" : "false");
}

static void print_change(void *csv, const struct comparison *comparison,
                         const struct quantity *quantity, const struct pair *pair,
                         const struct change *change)
{
    csv_text(csv, pair_kind_name(comparison, pair));
    csv_text(csv, pair_key(pair));
    csv_text(csv, quantity->name);
    for (size_t side = 0; side < SIDES; side++)
        print_summary(csv, &change->sides[side]);
    csv_value(csv, change->difference);
    csv_value(csv, change->relative);
    csv_value(csv, change->relative_noise);
    print_significance(csv, change->noise, change->beyond_noise);
    print_marks(csv, change->difference.marks | change->sides[OLD].mean.marks |
                         change->sides[NEW].mean.marks);
    csv_text(csv, pair_library(pair) ? pair_library(pair) : "");
    for (size_t side = 0; side < SIDES && comparison->sides[side]->typed_command; side++)
        csv_text(csv, comparison->sides[side]->command);
    csv_end_line(csv);
}

static void print_changes(struct csv *csv, const struct experiment *experiment)
{
    static const char *const headings[] = {
        "kind",        "name",     "quantity",   "old",    "old_std_dev", "old_runs",   "new",
        "new_std_dev", "new_runs", "difference", "change", "noise",       "significant"};
    static const char *const commands[] = {"old_command", "new_command"};
    print_texts(csv, headings, ARRAY_LENGTH(headings));
    print_texts(csv, mark_names, MARK_KINDS);
    csv_text(csv, "library");
    if (experiment->sides[0].typed_command)
        print_texts(csv, commands, ARRAY_LENGTH(commands));
    csv_end_line(csv);
    for (size_t i = 0; i < experiment->comparison_count; i++)
        comparison_visit(&experiment->comparisons[i], print_change, csv);
}

static void print_point(void *csv, const struct scaling *scaling, const struct scaling_row *row,
                        size_t value)
{
    const struct scaling_point *point = &row->points[value];
    csv_text(csv, scaling->command);
    csv_text(csv, scaling->variable->name);
    csv_text(csv, scaling->variable->values[value]);
    csv_text(csv, row == &scaling->total ? "total" : "region");
    csv_text(csv, row->key);
    print_summary(csv, &point->elapsed);
    csv_value(csv, point->cpu_ns);
    csv_value(csv, point->speedup.factor);
    csv_value(csv, point->speedup.noise);
    print_significance(csv, point->speedup.noise, point->speedup.beyond_noise);
    csv_value(csv, point->efficiency);
    print_marks(csv, scaling_point_marks(point));
    csv_end_line(csv);
}

static void print_scalings(struct csv *csv, const struct experiment *experiment)
{
    static const char *const headings[] = {
        "command", "variable", "value",   "kind",  "name",        "elapsed_ns", "std_dev",
        "runs",    "cpu_ns",   "speedup", "noise", "significant", "efficiency"};
    print_texts(csv, headings, ARRAY_LENGTH(headings));
    print_texts(csv, mark_names, MARK_KINDS);
    csv_end_line(csv);
    for (size_t i = 0; i < experiment->scaling_count; i++)
        scaling_visit(&experiment->scalings[i], print_point, csv);
}

void diff_print_csv(const struct experiment *experiment, FILE *stream)
{
    struct csv csv = {.stream = stream};
    if (experiment->scaling_count)
        print_scalings(&csv, experiment);
    else
        print_changes(&csv, experiment);
    findings_warn(&experiment->findings);
}
