/* The comparison as one self-contained page. */
#include <math.h>
#include <stdlib.h>

#include "tools/diff/comparison.h"
#include "tools/html/markup.h"

enum { DEFAULT_ROWS = 50 };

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

static void begin_table(FILE *page, const char *heading)
{
    html(page,
         "<div class=scroll><table class=\"sortable changes\"><thead><tr><th class=text>%s"
         "<td class=track><span class=key><i class=\"bar old\"></i></span>old"
         "<span class=key><i class=\"bar l0\"></i></span>new"
         "<th>old<th>new<th>difference<th>change<th>noise<td><tbody>\n",
         heading);
}

static void print_cell(FILE *page, const char *style, struct figure value, enum unit unit)
{
    html(page, "<td class=\"%s\">", style);
    html_value(page, value, unit);
}

static void print_line(FILE *page, struct line line)
{
    const struct change *change = line.change;
    enum unit unit = unit_of(line.quantity->is_time, line.quantity->is_metric);
    enum style style = change_style(change, line.quantity);
    html(page, "<tr><td class=text title=\"%s\">%s<td class=track>", line.label, line.label);
    for (size_t side = 0; side < SIDES; side++) {
        struct figure mean = change->sides[side].mean;
        html_bar(page, mean.number > 0 ? mean.number / line.longest : 0, mean.marks,
                 !mean.present ? "absent"
                 : side == OLD ? "old"
                               : "l0");
    }
    for (size_t side = 0; side < SIDES; side++)
        print_cell(page, "", change->sides[side].mean, unit);
    print_cell(page, "", change->difference, unit);
    print_cell(page,
               style == STYLE_WORSE    ? "worse"
               : style == STYLE_BETTER ? "better"
               : style == STYLE_BOLD   ? "notable"
                                       : "",
               change->relative, UNIT_CHANGE);
    print_cell(page, "aside", change->relative_noise, UNIT_NOISE);
    html(page, "<td class=text>%s\n", change_remark(change, line.pair));
}

static void print_totals(FILE *page, const struct comparison *comparison, const struct pair *pair)
{
    html(page, "<section id=%s><h2>%s</h2>", pair_kind_name(comparison, pair),
         pair->kind == SUBJECT_TOTAL ? "All threads" : "The whole command, by the kernel");
    begin_table(page, "count");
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
    begin_table(page, pair_kind_name(comparison, ranked->items[0].item));
    for (size_t i = 0; i < ranked->shown_count; i++) {
        const struct pair *pair = ranked->items[i].item;
        struct change change = comparison_change(comparison, pair, quantity);
        print_line(page, (struct line){pair->label, pair, quantity, &change, longest});
    }
    if (ranked->count > ranked->shown_count)
        html(page, "<tfoot><tr class=aside><td class=text>%zu more",
             ranked->count - ranked->shown_count);
    html(page, "</table></div>\n");
}

static void print_breakdown(FILE *page, const struct comparison *comparison, enum subject_kind kind)
{
    struct tabs tabs = {page, kind == SUBJECT_ROW ? "rows" : "regions", 0};
    enum grouping by = kind == SUBJECT_ROW ? comparison->request->by : BY_REGION;
    for (size_t i = 0; i < comparison->quantity_count; i++) {
        const struct quantity *quantity = &comparison->quantities[i];
        struct ranked_pairs ranked = comparison_rank(comparison, kind, quantity, DEFAULT_ROWS);
        if (ranked.count && (!ranked.all_zero || quantity->is_event || quantity->is_metric)) {
            if (!tabs.count)
                html(page, "<section id=%s><h2>By %s <small>largest difference first</small></h2>",
                     tabs.id, grouping_heading(by));
            tabs_add(&tabs, quantity->heading,
                     strcmp(quantity->name, os_columns[OS_CPU_NS].name) == 0);
            print_ranked(page, comparison, quantity, &ranked);
        }
        free(ranked.items);
    }
    tabs_end(&tabs);
    if (tabs.count)
        html(page, "</section>\n");
}

static void print_header(FILE *page, const struct comparison *comparison)
{
    const struct side *sides = comparison->sides;
    char *title = must_format("%s → %s", sides[OLD].catalog.place, sides[NEW].catalog.place);
    html_begin(page, "diff", title);
    free(title);
    for (size_t i = 0; i < SIDES; i++)
        html(page, "<p class=origin><b>%s</b> %s of <code>%s</code></p>\n", side_names[i],
             words_count(sides[i].repeats.run_count, "run").text,
             sides[i].command ? sides[i].command : "?");
    html(page, "<p class=origin>%s</p>",
         sides[OLD].repeats.run_count + sides[NEW].repeats.run_count > SIDES
             ? "Values are means; noise is the 95% confidence interval of the change."
             : "One run on each side cannot tell a change from noise; --repeat can.");
    html_end_header(page, comparison->request);
}

static void print_gates(FILE *page, const struct comparison *comparison)
{
    if (!comparison->gate_count)
        return;
    html(page, "<section id=gates><ul>\n");
    for (size_t i = 0; i < comparison->gate_count; i++) {
        const struct gate *gate = &comparison->gates[i];
        html(page, "<li class=%s><b>%s</b><span>%s</span>\n", gate->failed ? "failed" : "passed",
             gate->failed ? "Fail" : "Pass", gate->verdict);
    }
    html(page, "</ul></section>\n");
}

void diff_print_html(const struct comparison *comparison, FILE *page)
{
    print_header(page, comparison);
    print_gates(page, comparison);
    html_findings(page, &comparison->findings);
    for (size_t i = 0; i < comparison->pair_count; i++) {
        if (comparison_shows_totals_of(comparison, &comparison->pairs[i]))
            print_totals(page, comparison, &comparison->pairs[i]);
    }
    print_breakdown(page, comparison, SUBJECT_ROW);
    print_breakdown(page, comparison, SUBJECT_REGION);
    html_end(page);
}
