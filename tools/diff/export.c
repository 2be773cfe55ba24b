/* The comparison as JSON and CSV. docs/command.md describes both. */
#include <stdlib.h>

#include "base/array.h"
#include "tools/diff/comparison.h"
#include "tools/output/csv.h"

enum { DIFF_FORMAT = 1 };

typedef void change_printer(void *out, const struct comparison *comparison,
                            const struct quantity *quantity, const struct pair *pair,
                            const struct change *change);

static void print_changes(const struct comparison *comparison, change_printer *print, void *out)
{
    for (enum subject_kind kind = SUBJECT_TOTAL; kind <= SUBJECT_REGION; kind++) {
        for (size_t i = 0; i < comparison->quantity_count; i++) {
            const struct quantity *quantity = &comparison->quantities[i];
            struct ranked_pairs ranked = comparison_rank(comparison, kind, quantity, TOP_ALL);
            for (size_t each = 0; each < ranked.shown_count; each++) {
                const struct pair *pair = ranked.items[each].item;
                struct change change = comparison_change(comparison, pair, quantity);
                print(out, comparison, quantity, pair, &change);
            }
            free(ranked.items);
        }
    }
}

/* What stays the same from run to run: `worker-*` rather than `worker-0..7`. */
static const char *name_of(const struct pair *pair)
{
    const struct subject *subject = pair->subjects[pair->subjects[NEW] ? NEW : OLD];
    return pair->kind >= SUBJECT_ROW ? subject->key : pair->label;
}

static void write_change(void *out, const struct comparison *comparison,
                         const struct quantity *quantity, const struct pair *pair,
                         const struct change *change)
{
    write_object(out, NULL);
    write_string(out, "kind", pair_kind_name(comparison, pair));
    write_string(out, "name", name_of(pair));
    write_string(out, "quantity", quantity->name);
    for (size_t side = 0; side < SIDES; side++) {
        write_object(out, side_names[side]);
        write_summary(out, &change->sides[side]);
        write_end(out);
    }
    write_value(out, "difference", change->difference);
    write_value(out, "change", change->relative);
    write_value(out, "noise", change->relative_noise);
    if (change->noise.present)
        write_boolean(out, "significant", change->beyond_noise);
    else
        write_string(out, "significant", NULL);
    write_marks(out, "marks", change->difference.marks);
    write_end(out);
}

static void write_side(struct json_writer *out, const char *name, const struct side *side)
{
    write_object(out, name);
    write_string(out, "record", side->catalog.place);
    write_string(out, "command", side->command);
    write_array(out, "runs");
    for (size_t i = 0; i < side->catalog.chosen_count; i++)
        write_string(out, NULL, side->catalog.chosen[i]->id);
    write_end(out);
    write_end(out);
}

void diff_print_json(const struct comparison *comparison, FILE *stream)
{
    struct json_writer out = {.stream = stream, .lines_to_depth = 2};
    write_object(&out, NULL);
    write_integer(&out, "format", DIFF_FORMAT);
    for (size_t side = 0; side < SIDES; side++)
        write_side(&out, side_names[side], &comparison->sides[side]);
    write_array(&out, "changes");
    print_changes(comparison, write_change, &out);
    write_end(&out);
    write_array(&out, "gates");
    for (size_t i = 0; i < comparison->gate_count; i++) {
        const struct gate *gate = &comparison->gates[i];
        write_object(&out, NULL);
        write_string(&out, "rule", gate->text);
        write_boolean(&out, "failed", gate->failed);
        write_string(&out, "text", gate->verdict);
        write_end(&out);
    }
    write_end(&out);
    write_findings(&out, &comparison->findings);
    write_end(&out);
}

static void print_csv_change(void *csv, const struct comparison *comparison,
                             const struct quantity *quantity, const struct pair *pair,
                             const struct change *change)
{
    csv_text(csv, pair_kind_name(comparison, pair));
    csv_text(csv, name_of(pair));
    csv_text(csv, quantity->name);
    for (size_t side = 0; side < SIDES; side++) {
        csv_value(csv, change->sides[side].mean);
        csv_value(csv, change->sides[side].deviation);
        csv_value(csv, figure_whole((int64_t)change->sides[side].runs, 0));
    }
    csv_value(csv, change->difference);
    csv_value(csv, change->relative);
    csv_value(csv, change->relative_noise);
    csv_text(csv, !change->noise.present ? "" : change->beyond_noise ? "true" : "false");
    unsigned marks =
        change->difference.marks | change->sides[OLD].mean.marks | change->sides[NEW].mean.marks;
    for (unsigned i = 0; i < MARK_KINDS; i++)
        csv_text(csv, marks & 1U << i ? "true" : "false");
    csv_end_line(csv);
}

void diff_print_csv(const struct comparison *comparison, FILE *stream)
{
    static const char *const headings[] = {
        "kind",        "name",     "quantity",   "old",    "old_std_dev", "old_runs",   "new",
        "new_std_dev", "new_runs", "difference", "change", "noise",       "significant"};
    struct csv csv = {.stream = stream};
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++)
        csv_text(&csv, headings[i]);
    for (size_t i = 0; i < MARK_KINDS; i++)
        csv_text(&csv, mark_names[i]);
    csv_end_line(&csv);
    print_changes(comparison, print_csv_change, &csv);
    findings_warn(&comparison->findings);
}
