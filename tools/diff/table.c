/* The comparison for people. */
#include <stdlib.h>

#include "tools/diff/comparison.h"
#include "tools/output/sheet.h"
#include "tools/util/cli.h"

enum { DEFAULT_ROWS = 10 };

static void print_heading(const struct comparison *comparison, const struct page *page)
{
    for (size_t i = 0; i < SIDES; i++) {
        const struct side *side = &comparison->sides[i];
        char *text = must_format("%s: %s (%s of %s)", side_names[i], side->catalog.place,
                                 words_count(side->repeats.run_count, "run").text,
                                 side->command ? side->command : "?");
        page_print_line(page, STYLE_PLAIN, text);
        free(text);
    }
    request_print_selection(comparison->request, page);
}

static void start_sheet(struct sheet *sheet, const char *heading)
{
    sheet_add_column(sheet, heading, SHEET_TEXT, 0);
    sheet_add_column(sheet, "old", SHEET_NAMED, 0);
    sheet_add_column(sheet, "new", SHEET_NAMED, 0);
    sheet_add_column(sheet, "change", SHEET_NUMBER, 0);
    sheet_add_column(sheet, "noise", SHEET_NUMBER, 0);
    sheet_add_column(sheet, "", SHEET_TEXT, 0);
}

static void add_change(struct sheet *sheet, const char *label, const struct pair *pair,
                       const struct quantity *quantity, const struct change *change)
{
    enum unit unit = unit_of(quantity->is_time, quantity->is_metric);
    sheet_add_row(sheet, STYLE_PLAIN);
    sheet_add_text(sheet, label);
    sheet_add_value(sheet, change->sides[OLD].mean, unit);
    sheet_add_value(sheet, change->sides[NEW].mean, unit);
    sheet_add_value(sheet, change->relative, UNIT_CHANGE);
    sheet_style_cell(sheet, change_style(change, quantity));
    sheet_add_value(sheet, change->relative_noise, UNIT_NOISE);
    sheet_add_text(sheet, change_remark(change, pair));
}

static void print_totals(const struct comparison *comparison, const struct pair *pair,
                         struct page *page)
{
    struct sheet sheet = {0};
    start_sheet(&sheet, pair->label);
    for (size_t i = 0; i < comparison->quantity_count; i++) {
        const struct quantity *quantity = &comparison->quantities[i];
        struct change change = comparison_change(comparison, pair, quantity);
        if (comparison_shows_total(comparison, quantity, &change))
            add_change(&sheet, quantity->heading, pair, quantity, &change);
    }
    sheet_print(&sheet, page);
}

static bool is_broken_down(const struct comparison *comparison, enum subject_kind kind,
                           const struct quantity *quantity)
{
    const char *name = quantity->name;
    for (size_t i = 0; i < comparison->gate_count; i++) {
        if (strcmp(comparison->gates[i].quantity->name, name) == 0)
            return true;
    }
    if (kind == SUBJECT_REGION &&
        (strcmp(name, os_columns[OS_WALL_NS].name) == 0 || strcmp(name, QUANTITY_WAIT) == 0))
        return true;
    return comparison->request->column_count || quantity->is_event ||
           strcmp(name, os_columns[OS_CPU_NS].name) == 0;
}

static void print_breakdown(const struct comparison *comparison, enum subject_kind kind,
                            const struct quantity *quantity, struct page *page)
{
    struct ranked_pairs ranked = comparison_rank(comparison, kind, quantity, DEFAULT_ROWS);
    if (!ranked.count)
        return;
    struct sheet sheet = {0};
    char *heading = must_format("%s by %s", quantity->heading,
                                pair_kind_name(comparison, ranked.items[0].item));
    start_sheet(&sheet, heading);
    free(heading);
    for (size_t i = 0; i < ranked.shown_count; i++) {
        const struct pair *pair = ranked.items[i].item;
        struct change change = comparison_change(comparison, pair, quantity);
        add_change(&sheet, pair->label, pair, quantity, &change);
    }
    if (ranked.count > ranked.shown_count)
        sheet_add_more(&sheet, ranked.count - ranked.shown_count);
    sheet_print(&sheet, page);
    free(ranked.items);
}

void diff_print_table(const struct comparison *comparison, FILE *stream)
{
    struct page page = page_on(stream);
    print_heading(comparison, &page);
    for (size_t i = 0; i < comparison->pair_count; i++) {
        if (comparison_shows_totals_of(comparison, &comparison->pairs[i]))
            print_totals(comparison, &comparison->pairs[i], &page);
    }
    for (enum subject_kind kind = SUBJECT_ROW; kind <= SUBJECT_REGION; kind++) {
        for (size_t i = 0; i < comparison->quantity_count; i++) {
            if (is_broken_down(comparison, kind, &comparison->quantities[i]))
                print_breakdown(comparison, kind, &comparison->quantities[i], &page);
        }
    }
    fputc('\n', stream);
    findings_print(&comparison->findings, &page);
    if (comparison->sides[OLD].repeats.run_count + comparison->sides[NEW].repeats.run_count > SIDES)
        page_print_paragraph(
            &page, STYLE_DIM, "",
            "Values are means; noise is the 95% confidence interval of the change.");
    page_print_legend(&page);
    for (size_t i = 0; i < comparison->gate_count; i++) {
        const struct gate *gate = &comparison->gates[i];
        page_print_paragraph(&page, gate->failed ? STYLE_WORSE : STYLE_BETTER,
                             gate->failed ? "FAIL  " : "pass  ", gate->verdict);
    }
}
