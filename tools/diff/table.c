/* The comparison for people. */
#include <stdlib.h>

#include "tools/cli.h"
#include "tools/diff/comparison.h"
#include "tools/output/grid.h"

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

static void start_grid(struct grid *grid, const char *heading)
{
    grid_add_column(grid, heading, GRID_TEXT, 0);
    grid_add_column(grid, "old", GRID_NAMED, 0);
    grid_add_column(grid, "new", GRID_NAMED, 0);
    grid_add_column(grid, "change", GRID_NUMBER, 0);
    grid_add_column(grid, "noise", GRID_NUMBER, 0);
    grid_add_column(grid, "", GRID_TEXT, 0);
}

static void add_change(struct grid *grid, const char *label, const struct pair *pair,
                       const struct quantity *quantity, const struct change *change)
{
    enum unit unit = unit_of(quantity->is_time, quantity->is_metric);
    grid_add_row(grid, STYLE_PLAIN);
    grid_add_text(grid, label);
    grid_add_value(grid, change->sides[OLD].mean, unit);
    grid_add_value(grid, change->sides[NEW].mean, unit);
    grid_add_value(grid, change->relative, UNIT_CHANGE);
    grid_style_cell(grid, change_style(change, quantity));
    grid_add_value(grid, change->relative_noise, UNIT_NOISE);
    grid_add_text(grid, change_remark(change, pair));
}

static void print_totals(const struct comparison *comparison, const struct pair *pair,
                         struct page *page)
{
    struct grid grid = {0};
    start_grid(&grid, pair->label);
    for (size_t i = 0; i < comparison->quantity_count; i++) {
        const struct quantity *quantity = &comparison->quantities[i];
        struct change change = comparison_change(comparison, pair, quantity);
        if (comparison_shows_total(comparison, quantity, &change))
            add_change(&grid, quantity->heading, pair, quantity, &change);
    }
    grid_print(&grid, page);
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
    size_t top = comparison->request->top ? comparison->request->top : DEFAULT_ROWS;
    size_t count = 0;
    struct ranked_pair *ranked = comparison_rank(comparison, kind, quantity, &count);
    if (!count)
        return;
    struct grid grid = {0};
    char *heading =
        must_format("%s by %s", quantity->heading, pair_kind_name(comparison, ranked[0].pair));
    start_grid(&grid, heading);
    free(heading);
    for (size_t i = 0; i < count && i < top; i++)
        add_change(&grid, ranked[i].pair->label, ranked[i].pair, quantity, &ranked[i].change);
    if (count > top)
        grid_add_more(&grid, count - top);
    grid_print(&grid, page);
    free(ranked);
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
