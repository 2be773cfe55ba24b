/* The comparison as one self-contained page. */
#include <math.h>
#include <stdlib.h>

#include "tools/html/markup.h"
#include "tools/html/pages.h"
#include "tools/html/tables.h"

enum { DEFAULT_ROWS = 100 };

struct line {
    const char *label;
    const struct pair *pair;
    const struct quantity *quantity;
    const struct change *change;
    double longest; /* the value of a full bar */
};

static double larger_side(const struct change *change)
{
    return fmax(change->sides[OLD].mean.number, change->sides[NEW].mean.number);
}

static void begin_table(FILE *page, const char *heading, bool is_ranked)
{
    html(page,
         "<div class=scroll><table class=\"sortable changes\"><thead><tr><th class=text>%s"
         "<td class=track><span class=key><i class=\"bar old\"></i></span>old"
         "<span class=key><i class=\"bar l0\"></i></span>new"
         "<th>old<th>new<th class=by-size%s>difference<th>change<th>noise<td><tbody>\n",
         heading, is_ranked ? " aria-sort=descending" : "");
}

static void print_cell(FILE *page, const char *style, struct figure value, enum unit unit)
{
    html(page, "<td class=\"%s\">", style);
    html_value(page, value, unit);
}

static void print_line(FILE *page, struct line line)
{
    const struct change *change = line.change;
    enum unit unit = unit_of_quantity(line.quantity);
    enum style style = change_style(change, line.quantity);
    html(page, "<tr data-of=\"%s\"><td class=text>%s<td class=track>", line.quantity->heading,
         line.label);
    for (size_t side = 0; side < SIDES; side++) {
        struct figure mean = change->sides[side].mean;
        html_bar(page, mean.number > 0 ? mean.number / line.longest : 0, mean.marks,
                 !mean.present ? "absent"
                 : side == OLD ? "old"
                               : "l0");
    }
    for (size_t side = 0; side < SIDES; side++)
        print_cell(page, "", change->sides[side].mean, unit);
    print_cell(page, "by-size", change->difference, unit);
    print_cell(page,
               style == STYLE_WORSE    ? "worse"
               : style == STYLE_BETTER ? "better"
               : style == STYLE_BOLD   ? "notable"
                                       : "",
               change->relative, UNIT_CHANGE);
    print_cell(page, "aside", change->relative_noise, UNIT_NOISE);
    html(page, "<td>%s\n", change_remark(change, line.pair));
}

/* `suffix` tells the ids of one comparison from those of the next. */
static void print_totals(FILE *page, const struct comparison *comparison, const struct pair *pair,
                         const char *suffix)
{
    html(page, "<section id=%s%s><h2>%s</h2>", pair_kind_name(comparison, pair), suffix,
         pair->kind == SUBJECT_TOTAL ? "All threads" : "The whole command, by the kernel");
    begin_table(page, "count", false);
    for (size_t i = 0; i < comparison->quantity_count; i++) {
        const struct quantity *quantity = &comparison->quantities[i];
        struct change change = comparison_change(comparison, pair, quantity);
        if (comparison_shows_total(comparison, quantity, &change))
            print_line(page, (struct line){quantity->heading, pair, quantity, &change,
                                           larger_side(&change)});
    }
    html(page, "</table></div></section>\n");
}

static void print_ranked(FILE *page, const struct comparison *comparison,
                         const struct quantity *quantity, const struct ranked_pairs *ranked)
{
    double longest = 0;
    for (size_t i = 0; i < ranked->shown_count; i++) {
        struct change change = comparison_change(comparison, ranked->items[i].item, quantity);
        longest = fmax(longest, larger_side(&change));
    }
    html_note_folding(page, ranked->shown_count, ranked->count,
                      "To get them, make the page with --top all, or choose them with --filter.");
    begin_table(page, pair_kind_name(comparison, ranked->items[0].item), true);
    for (size_t i = 0; i < ranked->shown_count; i++) {
        const struct pair *pair = ranked->items[i].item;
        struct change change = comparison_change(comparison, pair, quantity);
        print_line(page, (struct line){pair->label, pair, quantity, &change, longest});
    }
    html(page, "</table></div>\n");
}

static void print_breakdown(FILE *page, const struct comparison *comparison, enum subject_kind kind,
                            const char *suffix)
{
    static const char *const ids[SUBJECT_KINDS] = {
        [SUBJECT_ROW] = "rows", [SUBJECT_REGION] = "regions", [SUBJECT_FUNCTION] = "functions"};
    char *id = must_format("%s%s", ids[kind], suffix);
    struct tabs tabs = {page, id, 0};
    const char *first_shown =
        kind == SUBJECT_REGION ? QUANTITY_ELAPSED : os_columns[OS_CPU_NS].name;
    enum grouping by = kind == SUBJECT_ROW      ? comparison->request->by
                       : kind == SUBJECT_REGION ? BY_REGION
                                                : BY_FUNCTION;
    for (size_t i = 0; i < comparison->quantity_count; i++) {
        const struct quantity *quantity = &comparison->quantities[i];
        if (quantity_misleads(quantity, kind) && !comparison->request->column_count)
            continue;
        struct ranked_pairs ranked = comparison_rank(comparison, kind, quantity, DEFAULT_ROWS);
        if (ranked.count && (!ranked.all_zero || quantity->is_event || quantity->is_metric)) {
            if (!tabs.count)
                html(page, "<section id=%s><h2>By %s <small>largest difference first</small></h2>",
                     tabs.id, grouping_heading(by));
            tabs_add(&tabs, quantity->heading, strcmp(quantity->name, first_shown) == 0);
            print_ranked(page, comparison, quantity, &ranked);
        }
        free(ranked.items);
    }
    tabs_end(&tabs);
    if (tabs.count)
        html(page, "</section>\n");
    free(id);
}

static void print_sides(FILE *page, const struct comparison *comparison)
{
    for (size_t i = 0; i < SIDES; i++) {
        const struct side *side = comparison->sides[i];
        html(page, "<p class=origin><b>%s</b> %s of <code>%s</code></p>\n", side_names[i],
             words_count(side->repeats.run_count, "run").text, side->command ? side->command : "?");
    }
}

static void print_comparison(FILE *page, const struct experiment *experiment, size_t index)
{
    const struct comparison *comparison = &experiment->comparisons[index];
    char *suffix = index ? must_format("-%zu", index + 1) : must_copy("");
    if (experiment->comparison_count > 1) {
        html(page, "<section class=sides>");
        print_sides(page, comparison);
        html(page, "</section>\n");
    }
    for (size_t i = 0; i < comparison->pair_count; i++) {
        if (comparison_shows_totals_of(comparison, &comparison->pairs[i]))
            print_totals(page, comparison, &comparison->pairs[i], suffix);
    }
    html(page, "<div data-search>");
    for (enum subject_kind kind = SUBJECT_ROW; kind <= SUBJECT_FUNCTION; kind++)
        print_breakdown(page, comparison, kind, suffix);
    html(page, "</div>\n");
    free(suffix);
}

static void print_scaling_table(FILE *page, const struct scaling *scaling,
                                const struct scaling_row *row)
{
    struct table table = {.keeps_values = true};
    scaling_fill_table(scaling, row, &table);
    html_table(page, &table, (struct table_order){.body_rows = table.row_count});
}

static void print_scaling(FILE *page, const struct experiment *experiment,
                          const struct scaling *scaling)
{
    html(page, "<section class=scaling><h2>Scaling of <code>%s</code></h2>", scaling->command);
    print_scaling_table(page, scaling, &scaling->total);
    size_t top = experiment->request.top ? experiment->request.top : DEFAULT_ROWS;
    for (size_t i = 0; i < scaling->region_count && i < top; i++) {
        html(page, "<h3>Region %s</h3>", scaling->regions[i]->label);
        print_scaling_table(page, scaling, scaling->regions[i]);
    }
    if (scaling->region_count > top)
        html(page, "<p class=folded>%s; --top shows them.</p>",
             words_count(scaling->region_count - top, "more region").text);
    html(page, "</section>\n");
}

static char *make_title(const struct experiment *experiment)
{
    const struct side *sides = experiment->sides;
    if (experiment->variable.name)
        return must_format("Scaling with %s", experiment->variable.name);
    if (experiment->side_count > SIDES)
        return must_format("%zu commands", experiment->side_count);
    if (sides[OLD].typed_command)
        return must_format("%s → %s", sides[OLD].command, sides[NEW].command);
    return must_format("%s → %s", sides[OLD].catalog.place, sides[NEW].catalog.place);
}

static void print_header(FILE *page, const struct experiment *experiment)
{
    char *title = make_title(experiment);
    html_begin(page, experiment->subcommand, title);
    free(title);
    if (experiment->comparison_count == 1 && !experiment->scaling_count)
        print_sides(page, &experiment->comparisons[0]);
    if (comparison_has_repeats(&experiment->comparisons[0]))
        html(page, "<p class=origin>%s</p>", NOISE_EXPLANATION);
    for (size_t i = 0; i < experiment->comparison_count; i++) {
        if (experiment->comparisons[i].headline && experiment_shows_headlines(experiment))
            html(page, "<p class=headline>%s</p>\n", experiment->comparisons[i].headline);
    }
    html_end_header(page, &experiment->request);
}

static void print_gates(FILE *page, const struct experiment *experiment)
{
    if (!experiment->gate_count)
        return;
    html(page, "<section id=gates><ul>\n");
    for (size_t i = 0; i < experiment->gate_count; i++) {
        const struct gate *gate = &experiment->gates[i];
        html(page, "<li class=%s><b>%s</b><span>%s</span>\n", gate->failed ? "failed" : "passed",
             gate->failed ? "Fail" : "Pass", gate->verdict);
    }
    html(page, "</ul></section>\n");
}

void diff_print_html(const struct experiment *experiment, FILE *page)
{
    print_header(page, experiment);
    print_gates(page, experiment);
    html_findings(page, &experiment->findings);
    for (size_t i = 0; i < experiment->scaling_count; i++)
        print_scaling(page, experiment, &experiment->scalings[i]);
    for (size_t i = 0; i < experiment->comparison_count && !experiment->scaling_count; i++)
        print_comparison(page, experiment, i);
    html_end(page);
}
