/* The comparison for people. */
#include <stdlib.h>

#include "record/table.h"
#include "tools/diff/formats.h"
#include "tools/util/cli.h"

enum { DEFAULT_ROWS = 10, DEFAULT_SCALED_REGIONS = 5 };

static void print_headline(const struct comparison *comparison, const struct page *page)
{
    if (comparison->headline)
        page_print_paragraph(page, STYLE_BOLD, "", comparison->headline);
}

static void print_sides(const struct comparison *comparison, const struct page *page)
{
    for (size_t i = 0; i < SIDES; i++) {
        const struct side *side = comparison->sides[i];
        struct words runs = words_count(side->repeats.run_count, "run");
        char *text = side->typed_command
                         ? must_format("%s: %s of %s", side_names[i], runs.text, side->command)
                         : must_format("%s: %s (%s of %s)", side_names[i], side->catalog.place,
                                       runs.text, side->command ? side->command : "?");
        page_print_line(page, STYLE_PLAIN, text);
        free(text);
    }
}

static void start_table(struct table *table, const char *heading)
{
    table_add_column(table, heading, TABLE_TEXT, 0);
    table_add_column(table, "old", TABLE_NAMED, 0);
    table_add_column(table, "new", TABLE_NAMED, 0);
    table_add_column(table, "change", TABLE_NUMBER, 0);
    table_add_column(table, "noise", TABLE_NUMBER, 0);
    table_add_column(table, "", TABLE_TEXT, 0);
}

static void add_change(struct table *table, const char *label, const struct pair *pair,
                       const struct quantity *quantity, const struct change *change)
{
    enum unit unit = unit_of_quantity(quantity);
    table_add_row(table, STYLE_PLAIN);
    table_add_text(table, label);
    table_add_value(table, change->sides[OLD].mean, unit);
    table_add_value(table, change->sides[NEW].mean, unit);
    table_add_value(table, change->relative, UNIT_CHANGE);
    table_style_cell(table, change_style(change, quantity));
    table_add_value(table, change->relative_noise, UNIT_NOISE);
    table_add_text(table, change_remark(change, pair));
}

static void print_totals(const struct comparison *comparison, const struct pair *pair,
                         struct page *page)
{
    struct table table = {0};
    start_table(&table, pair->label);
    for (size_t i = 0; i < comparison->quantity_count; i++) {
        const struct quantity *quantity = &comparison->quantities[i];
        struct change change = comparison_change(comparison, pair, quantity);
        if (comparison_shows_total(comparison, quantity, &change))
            add_change(&table, quantity->heading, pair, quantity, &change);
    }
    table_print(&table, page);
}

static bool is_broken_down(const struct experiment *experiment, const struct comparison *comparison,
                           enum subject_kind kind, const struct quantity *quantity)
{
    const char *name = quantity->name;
    if (experiment->request.column_count)
        return true;
    if (quantity_misleads(quantity, kind))
        return false;
    for (size_t i = 0; i < experiment->gate_count; i++) {
        if (strcmp(experiment->gates[i].quantity->name, name) == 0)
            return true;
    }
    if (kind == SUBJECT_REGION &&
        (strcmp(name, QUANTITY_ELAPSED) == 0 || strcmp(name, QUANTITY_WAIT) == 0))
        return true;
    /* There are nine kinds of wait, and most are the same on both sides. */
    if (os_column_is_wait(os_column_find_optional(name)))
        return comparison_change(comparison, &comparison->pairs[0], quantity).beyond_noise;
    return quantity->is_event || strcmp(name, os_columns[OS_PEAK_RSS_BYTES].name) == 0 ||
           strcmp(name, os_columns[OS_CPU_NS].name) == 0;
}

static void print_breakdown(const struct comparison *comparison, enum subject_kind kind,
                            const struct quantity *quantity, struct page *page)
{
    struct ranked_pairs ranked = comparison_rank(comparison, kind, quantity, DEFAULT_ROWS);
    if (!ranked.count || (ranked.all_zero && !comparison->request->column_count)) {
        free(ranked.items);
        return;
    }
    struct table table = {0};
    char *heading = must_format("%s by %s", quantity->heading,
                                pair_kind_name(comparison, ranked.items[0].item));
    start_table(&table, heading);
    free(heading);
    for (size_t i = 0; i < ranked.shown_count; i++) {
        const struct pair *pair = ranked.items[i].item;
        struct change change = comparison_change(comparison, pair, quantity);
        add_change(&table, pair->label, pair, quantity, &change);
    }
    if (ranked.count > ranked.shown_count)
        table_add_more(&table, ranked.count - ranked.shown_count);
    table_print(&table, page);
    free(ranked.items);
}

static void print_comparison(const struct experiment *experiment,
                             const struct comparison *comparison, struct page *page)
{
    print_sides(comparison, page);
    for (size_t i = 0; i < comparison->pair_count; i++) {
        if (comparison_shows_totals_of(comparison, &comparison->pairs[i]))
            print_totals(comparison, &comparison->pairs[i], page);
    }
    for (enum subject_kind kind = SUBJECT_ROW; kind <= SUBJECT_FUNCTION; kind++) {
        for (size_t i = 0; i < comparison->quantity_count; i++) {
            if (is_broken_down(experiment, comparison, kind, &comparison->quantities[i]))
                print_breakdown(comparison, kind, &comparison->quantities[i], page);
        }
    }
    fputc('\n', page->stream);
}

/* Takes over the heading. It is wrapped, since regions often differ only at the end. */
static void print_scaling_table(const struct scaling *scaling, const struct scaling_row *row,
                                char *heading, struct page *page)
{
    page_print_paragraph(page, STYLE_PLAIN, "", heading);
    free(heading);
    struct table table = {0};
    scaling_fill_table(scaling, row, &table);
    table_print(&table, page);
    fputc('\n', page->stream);
}

static void print_scaling(const struct experiment *experiment, const struct scaling *scaling,
                          struct page *page)
{
    struct words runs = words_count(experiment->sides[0].repeats.run_count, "run");
    print_scaling_table(scaling, &scaling->total,
                        must_format("%s for each value of %s: %s", runs.text,
                                    scaling->variable->name, scaling->command),
                        page);
    size_t top = experiment->request.top ? experiment->request.top : DEFAULT_SCALED_REGIONS;
    for (size_t i = 0; i < scaling->region_count && i < top; i++)
        print_scaling_table(scaling, scaling->regions[i],
                            must_format("Region %s", scaling->regions[i]->label), page);
    if (scaling->region_count > top)
        fprintf(page->stream, "(%s; --top shows them)\n\n",
                words_count(scaling->region_count - top, "more region").text);
}

/* The paths are not cut or wrapped, so that they can be copied. */
static void print_records(const struct experiment *experiment, const struct page *page)
{
    for (size_t i = 0; i < experiment->side_count; i++) {
        const struct side *side = &experiment->sides[i];
        if (!side->typed_command || side->is_temporary)
            continue;
        char *path = printable_copy(side->path);
        fprintf(page->stream, "%-9s%s\n", i ? "" : "Records:", path);
        free(path);
    }
}

void diff_print_table(const struct experiment *experiment, FILE *stream)
{
    struct page page = page_on(stream);
    if (experiment_shows_headlines(experiment) && experiment->comparisons[0].headline) {
        for (size_t i = 0; i < experiment->comparison_count; i++)
            print_headline(&experiment->comparisons[i], &page);
        fputc('\n', stream);
    }
    request_print_selection(&experiment->request, &page);
    for (size_t i = 0; i < experiment->scaling_count; i++)
        print_scaling(experiment, &experiment->scalings[i], &page);
    for (size_t i = 0; i < experiment->comparison_count && !experiment->scaling_count; i++)
        print_comparison(experiment, &experiment->comparisons[i], &page);
    findings_print(&experiment->findings, &page);
    if (comparison_has_repeats(&experiment->comparisons[0]))
        page_print_paragraph(&page, STYLE_DIM, "", NOISE_EXPLANATION);
    page_print_legend(&page);
    print_records(experiment, &page);
    for (size_t i = 0; i < experiment->gate_count; i++) {
        const struct gate *gate = &experiment->gates[i];
        page_print_paragraph(&page, gate->failed ? STYLE_WORSE : STYLE_BETTER,
                             gate->failed ? "FAIL  " : "pass  ", gate->verdict);
    }
}
