#include "tools/diff/growth.h"

#include <math.h>

/* A function must have grown by this share of the old side's whole profile. */
static const double LEAST_GROWTH = 0.02;

/*
 * Repeats tell the noise. Without them, the samples' numbers vary by at least their square root. A
 * profile has many functions, so it takes three times that for the largest to mean something.
 */
static bool is_clear(const struct comparison *comparison, const struct change *change)
{
    if (change->noise.present)
        return change->beyond_noise;
    double variance = 0;
    for (size_t side = 0; side < SIDES; side++)
        variance += comparison->sides[side]->count_per_sample * change->sides[side].mean.number;
    return change->difference.number > 3 * sqrt(variance);
}

void growth_add_finding(const struct comparison *comparison, struct findings *findings)
{
    const struct side *const *sides = comparison->sides;
    if (!sides[OLD]->profiled || !sides[NEW]->profiled ||
        strcmp(sides[OLD]->profiled, sides[NEW]->profiled) != 0)
        return;
    const struct quantity *quantity = repeats_quantity(&sides[NEW]->repeats, sides[NEW]->profiled);
    const struct pair *grown = NULL;
    struct change most = {0};
    double old_total = 0;
    for (size_t i = 0; quantity && i < comparison->pair_count; i++) {
        const struct pair *pair = &comparison->pairs[i];
        if (pair->kind != SUBJECT_FUNCTION)
            continue;
        struct change change = comparison_change(comparison, pair, quantity);
        old_total += change.sides[OLD].mean.number;
        if (change.difference.number > most.difference.number) {
            grown = pair;
            most = change;
        }
    }
    if (!grown || most.difference.number < LEAST_GROWTH * old_total ||
        most.difference.marks & MARK_INCOMPLETE || !is_clear(comparison, &most))
        return;
    enum unit unit = unit_of_quantity(quantity);
    struct words was = words_value(most.sides[OLD].mean, unit);
    findings_add(findings, FINDING_INSIGHT, "function_grew",
                 "The function whose %s grew most in %s is %s, from %s to %s.", quantity->heading,
                 sides[NEW]->name, grown->label, most.sides[OLD].runs ? was.text : "no samples",
                 words_value(most.sides[NEW].mean, unit).text);
}
