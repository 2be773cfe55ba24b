/* How much a quantity changed, and how much of that may be noise. */
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "tools/diff/comparison.h"
#include "tools/util/cli.h"

/* Student's t at 97.5%, to within 1%. */
static double t_quantile(double freedom)
{
    static const double exact[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447};
    size_t below = freedom < 1 ? 1 : (size_t)freedom;
    if (below >= ARRAY_LENGTH(exact))
        return 1.96 + 2.37 / freedom + 3.2 / (freedom * freedom);
    /* Its logarithm is nearly linear in 1 / freedom. */
    double share = (1 - (double)below / freedom) * (double)(below + 1);
    return exact[below - 1] * pow(exact[below] / exact[below - 1], share);
}

/* Welch's interval. A side with one run is taken to vary as much as the other. */
static struct figure noise_of(const struct summary sides[SIDES])
{
    bool varied[SIDES] = {sides[OLD].deviation.present, sides[NEW].deviation.present};
    if (!varied[OLD] && !varied[NEW])
        return (struct figure){0};
    double variance = 0;
    double weight = 0;
    double freedom = 1;
    for (size_t side = 0; side < SIDES; side++) {
        const struct summary *known = &sides[varied[side] ? side : 1 - side];
        double part = known->deviation.number * known->deviation.number / (double)sides[side].runs;
        freedom = (double)known->runs - 1;
        variance += part;
        weight += part * part / freedom;
    }
    if (varied[OLD] && varied[NEW] && weight > 0)
        freedom = variance * variance / weight;
    return figure_real(t_quantile(freedom) * sqrt(variance), 0);
}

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
        {repeats_quantity(&comparison->sides[OLD].repeats, quantity->name),
         repeats_quantity(&comparison->sides[NEW].repeats, quantity->name)}};
}

/* Fills the sides and their difference. */
static void find_difference(const struct comparison *comparison, const struct pair *pair,
                            const struct sided_quantity *quantity, struct change *change)
{
    struct figure means[SIDES];
    for (size_t side = 0; side < SIDES; side++) {
        const struct repeats *repeats = &comparison->sides[side].repeats;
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
    change.noise = noise_of(change.sides);
    change.relative_noise = figure_ratio(change.noise, base);
    change.beyond_noise = fabs(change.difference.number) > change.noise.number;
    return change;
}

const char *change_remark(const struct change *change, const struct pair *pair)
{
    if (!pair->subjects[OLD] || !pair->subjects[NEW])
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

double comparison_unrecorded_share(const struct comparison *comparison)
{
    return fmax(comparison->sides[OLD].repeats.unrecorded_share,
                comparison->sides[NEW].repeats.unrecorded_share);
}

bool comparison_shows_totals_of(const struct comparison *comparison, const struct pair *pair)
{
    /* The kernel's totals say something new only where threads are absent. */
    bool has_gaps = comparison->sides[OLD].repeats.gap_marks ||
                    comparison->sides[NEW].repeats.gap_marks ||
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
