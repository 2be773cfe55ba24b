/* How much a quantity changed, and how much of that may be noise. */
#include <math.h>
#include <stdlib.h>

#include "tools/diff/comparison.h"
#include "tools/util/cli.h"

static struct figure subtract(struct figure new, struct figure old)
{
    int64_t exact = 0;
    if (!new.present || !old.present)
        return (struct figure){0};
    if (new.whole && old.whole && !__builtin_sub_overflow(new.integer, old.integer, &exact))
        return figure_whole(exact, new.marks | old.marks);
    return figure_real(new.number - old.number, new.marks | old.marks);
}

/* Each side has a `struct quantity` of its own for the name, or none. */
struct sided_quantity {
    const struct quantity *either, *sides[SIDES];
};

static struct sided_quantity find_sides(const struct comparison *comparison,
                                        const struct quantity *quantity)
{
    return (struct sided_quantity){
        quantity,
        {repeats_quantity(&comparison->sides[OLD]->repeats, quantity->name),
         repeats_quantity(&comparison->sides[NEW]->repeats, quantity->name)}};
}

/* Fills the sides and their difference. */
static void find_difference(const struct comparison *comparison, const struct pair *pair,
                            const struct sided_quantity *quantity, struct change *change)
{
    struct figure means[SIDES];
    for (size_t side = 0; side < SIDES; side++) {
        const struct repeats *repeats = &comparison->sides[side]->repeats;
        change->sides[side] = repeats_summary(repeats, pair->subjects[side], quantity->sides[side]);
        means[side] = change->sides[side].mean;
        if (!pair->subjects[side] && pair->kind >= SUBJECT_ROW && !quantity->either->is_metric)
            means[side] = figure_whole(0, repeats->gap_marks);
    }
    change->difference = subtract(means[NEW], means[OLD]);
}

struct change comparison_change(const struct comparison *comparison, const struct pair *pair,
                                const struct quantity *quantity)
{
    struct change change = {0};
    struct sided_quantity sided = find_sides(comparison, quantity);
    find_difference(comparison, pair, &sided, &change);
    if (!change.sides[OLD].runs || !change.sides[NEW].runs)
        return change;
    struct figure base = figure_real(fabs(change.sides[OLD].mean.number), 0);
    change.relative = change.difference.number == 0 ? figure_real(0, change.difference.marks)
                                                    : figure_ratio(change.difference, base);
    change.noise = noise_of_difference(&change.sides[OLD], &change.sides[NEW]);
    change.relative_noise = figure_ratio(change.noise, base);
    change.beyond_noise = fabs(change.difference.number) > change.noise.number;
    return change;
}

const char *change_remark(const struct change *change, const struct pair *pair)
{
    bool is_one_sided = !pair->subjects[OLD] || !pair->subjects[NEW];
    if (is_one_sided && pair->kind == SUBJECT_FUNCTION)
        return pair->subjects[OLD] ? "no samples in new" : "no samples in old";
    if (is_one_sided)
        return pair->subjects[OLD] ? "only in old" : "only in new";
    if (!change->noise.present || !change->beyond_noise)
        return "";
    return change->difference.number > 0 ? "higher" : "lower";
}

enum style change_style(const struct change *change, const struct quantity *quantity)
{
    if (!change->noise.present || !change->beyond_noise)
        return STYLE_PLAIN;
    /* More of a count is more cost, but nothing says which way a metric is better. */
    if (quantity->is_metric)
        return STYLE_BOLD;
    return change->difference.number > 0 ? STYLE_WORSE : STYLE_BETTER;
}

bool comparison_shows_total(const struct comparison *comparison, const struct quantity *quantity,
                            const struct change *change)
{
    return comparison->request->column_count || quantity_is_usual(quantity, &change->sides[OLD]) ||
           quantity_is_usual(quantity, &change->sides[NEW]);
}

enum unit unit_of_quantity(const struct quantity *quantity)
{
    return quantity->is_time ? UNIT_TIME : unit_named(quantity->name, quantity->is_metric);
}

bool quantity_misleads(const struct quantity *quantity, enum subject_kind kind)
{
    return kind == SUBJECT_REGION && strcmp(quantity->name, os_columns[OS_WALL_NS].name) == 0;
}

double comparison_unrecorded_share(const struct comparison *comparison)
{
    return fmax(comparison->sides[OLD]->repeats.unrecorded_share,
                comparison->sides[NEW]->repeats.unrecorded_share);
}

bool comparison_shows_totals_of(const struct comparison *comparison, const struct pair *pair)
{
    /* The kernel's totals say something new only where threads are absent. */
    bool has_gaps = comparison->sides[OLD]->repeats.gap_marks ||
                    comparison->sides[NEW]->repeats.gap_marks ||
                    comparison_unrecorded_share(comparison) > 0;
    return pair->kind == SUBJECT_TOTAL || (pair->kind == SUBJECT_COMMAND && has_gaps);
}

static int compare_labels(const void *left, const void *right, void *context)
{
    (void)context;
    const struct pair *a = left;
    const struct pair *b = right;
    int order = strverscmp(a->label, b->label);
    return order ? order : COMPARE(a, b);
}

struct ranked_pairs comparison_rank(const struct comparison *comparison, enum subject_kind kind,
                                    const struct quantity *quantity, size_t default_top)
{
    struct ranked_pairs ranked = {.all_zero = true};
    struct sided_quantity sided = find_sides(comparison, quantity);
    struct change change;
    for (size_t i = 0; i < comparison->pair_count; i++) {
        const struct pair *pair = &comparison->pairs[i];
        if (pair->kind != kind)
            continue;
        find_difference(comparison, pair, &sided, &change);
        if (!change.sides[OLD].runs && !change.sides[NEW].runs)
            continue;
        struct figure size = figure_real(fabs(change.difference.number), 0);
        *APPEND(ranked.items, ranked.count) = (struct ranked){ranking_key(size, true), pair};
        ranked.all_zero = ranked.all_zero && change.sides[OLD].mean.number == 0 &&
                          change.sides[NEW].mean.number == 0;
    }
    size_t top = comparison->request->top ? comparison->request->top : default_top;
    ranked.shown_count = top < ranked.count ? top : ranked.count;
    ranking_sort(ranked.items, ranked.count, ranked.shown_count, compare_labels, NULL);
    return ranked;
}

void comparison_visit(const struct comparison *comparison, change_visitor *visit, void *context)
{
    for (enum subject_kind kind = SUBJECT_TOTAL; kind <= SUBJECT_FUNCTION; kind++) {
        for (size_t i = 0; i < comparison->quantity_count; i++) {
            const struct quantity *quantity = &comparison->quantities[i];
            struct ranked_pairs ranked = comparison_rank(comparison, kind, quantity, TOP_ALL);
            for (size_t each = 0; each < ranked.shown_count; each++) {
                const struct pair *pair = ranked.items[each].item;
                struct change change = comparison_change(comparison, pair, quantity);
                visit(context, comparison, quantity, pair, &change);
            }
            free(ranked.items);
        }
    }
}
