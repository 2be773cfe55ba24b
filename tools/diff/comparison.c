#include "tools/diff/comparison.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/spelling.h"
#include "tools/diff/headline.h"
#include "tools/util/cli.h"

const char *const side_names[SIDES] = {"old", "new"};

const struct quantity *comparison_require(const struct comparison *comparison, const char *typed,
                                          const char *place)
{
    struct spelling spelling = {.typed = typed};
    const struct quantity *found = NULL;
    for (size_t side = 0; side < SIDES; side++) {
        const struct repeats *repeats = &comparison->sides[side]->repeats;
        for (size_t i = 0; i < repeats->quantity_count; i++) {
            const struct quantity *quantity = &repeats->quantities[i];
            if (strcmp(typed, quantity->name) == 0)
                return quantity;
            if (spelling_same(typed, quantity->name) || spelling_same(typed, quantity->heading))
                found = quantity;
            spelling_offer(&spelling, quantity->name);
        }
    }
    if (!found && *spelling.nearest)
        cli_warn("%s: neither side has '%s'; did you mean '%s'?", place, typed, spelling.nearest);
    else if (!found)
        cli_warn("%s: neither side has '%s'", place, typed);
    return found;
}

static int choose_quantities(struct comparison *comparison)
{
    const struct request *request = comparison->request;
    for (size_t i = 0; i < request->column_count; i++) {
        const struct quantity *quantity =
            comparison_require(comparison, request->columns[i], "--columns");
        if (!quantity)
            return -1;
        *APPEND(comparison->quantities, comparison->quantity_count) = *quantity;
    }
    for (size_t side = 0; side < SIDES && !request->column_count; side++) {
        const struct repeats *repeats = &comparison->sides[side]->repeats;
        for (size_t i = 0; i < repeats->quantity_count; i++) {
            const struct quantity *quantity = &repeats->quantities[i];
            if (side == OLD || !repeats_quantity(&comparison->sides[OLD]->repeats, quantity->name))
                *APPEND(comparison->quantities, comparison->quantity_count) = *quantity;
        }
    }
    return 0;
}

bool comparison_has_repeats(const struct comparison *comparison)
{
    return comparison->sides[OLD]->repeats.run_count > 1 ||
           comparison->sides[NEW]->repeats.run_count > 1;
}

bool comparison_domains_differ(const struct comparison *comparison)
{
    const char *was = comparison->sides[OLD]->domain;
    const char *now = comparison->sides[NEW]->domain;
    return was && now && strcmp(was, now) != 0;
}

static bool is_same_formula(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " \t\n");
        b += strspn(b, " \t\n");
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return !*a && !*b;
    }
}

bool comparison_formulas_differ(const struct comparison *comparison, const char *name)
{
    const char *formulas[SIDES];
    for (size_t side = 0; side < SIDES; side++) {
        const struct quantity *metric = repeats_quantity(&comparison->sides[side]->repeats, name);
        formulas[side] = metric ? metric->formula : NULL;
    }
    return formulas[OLD] && formulas[NEW] && !is_same_formula(formulas[OLD], formulas[NEW]);
}

static void compare_settings(struct comparison *comparison)
{
    const struct side *old = comparison->sides[OLD];
    const struct side *new = comparison->sides[NEW];
    struct findings *findings = &comparison->findings;
    if (comparison_domains_differ(comparison))
        findings_add(findings, FINDING_WARNING, "domains_differ",
                     "Hardware events cannot be compared: the domain was '%s', and is now '%s'.",
                     old->domain, new->domain);
    for (size_t i = 0; i < old->repeats.quantity_count; i++) {
        const struct quantity *metric = &old->repeats.quantities[i];
        if (comparison_formulas_differ(comparison, metric->name))
            findings_add(findings, FINDING_WARNING, "formulas_differ",
                         "%s cannot be compared: it was '%s', and is now '%s'; --metric defines it "
                         "for both sides.",
                         metric->name, metric->formula,
                         repeats_quantity(&new->repeats, metric->name)->formula);
    }
    if (!old->profiled != !new->profiled)
        findings_add(findings, FINDING_NOTE, "one_profile",
                     "Only %s has a profile, so functions cannot be compared.",
                     old->profiled ? old->name : new->name);
    if (old->delay_ns != new->delay_ns)
        findings_add(findings, FINDING_WARNING, "delays_differ",
                     "The counts cannot be compared: the delay was %s, and is now %s.",
                     words_time((double)old->delay_ns).text,
                     words_time((double)new->delay_ns).text);
    if (strcmp(old->catalog.chosen[0]->id, new->catalog.chosen[0]->id) == 0)
        findings_add(findings, FINDING_WARNING, "same_run", "Both sides hold the run %s.",
                     old->catalog.chosen[0]->id);
}

/* Says what the noise is worth, and gives a verdict if it is worth enough. */
static void weigh_noise(struct comparison *comparison)
{
    const struct side *old = comparison->sides[OLD];
    const struct side *new = comparison->sides[NEW];
    struct summary times[SIDES] = {side_elapsed(old), side_elapsed(new)};
    comparison->speedup = speedup_between(&times[OLD], &times[NEW]);
    struct findings *findings = &comparison->findings;
    if (!comparison_has_repeats(comparison)) {
        findings_add(findings, FINDING_NOTE, "no_repeats",
                     "With one run on each side the noise is unknown; 'threadstat compare' "
                     "measures it by repeats.");
        return;
    }
    if (old->repeats.run_count == 1 || new->repeats.run_count == 1)
        findings_add(findings, FINDING_NOTE, "one_side_repeats",
                     "Only one side has repeats, and the other is taken to be as noisy.");
    if (sides_were_taken_apart(old, new))
        findings_add(findings, FINDING_NOTE, "drift",
                     "One side was recorded after the other, so a drift in the machine's speed is "
                     "not in the noise, and can pass for a change. 'threadstat compare' "
                     "interleaves the runs.");
    else if (comparison->speedup.noise.present && !comparison->speedup.factor.marks)
        comparison->headline = headline_write(old, new);
}

int comparison_build(struct comparison *comparison, const struct request *request,
                     const struct side *old, const struct side *new)
{
    *comparison = (struct comparison){.request = request, .sides = {old, new}};
    compare_settings(comparison);
    weigh_noise(comparison);
    comparison_match(comparison);
    if (request->filter.count && comparison->pair_count == 1)
        findings_add(&comparison->findings, FINDING_NOTE, "no_match",
                     "Nothing on either side matches the filter.");
    return choose_quantities(comparison);
}

const char *pair_library(const struct pair *pair)
{
    return pair->kind == SUBJECT_FUNCTION
               ? pair->subjects[pair->subjects[NEW] ? NEW : OLD]->qualifier
               : NULL;
}

const char *pair_key(const struct pair *pair)
{
    const struct subject *subject = pair->subjects[pair->subjects[NEW] ? NEW : OLD];
    return pair->kind >= SUBJECT_ROW ? subject->key : pair->label;
}

const char *pair_kind_name(const struct comparison *comparison, const struct pair *pair)
{
    static const char *const names[] = {"total", "command", NULL, "region", "function"};
    return pair->kind == SUBJECT_ROW ? grouping_names[comparison->request->by] : names[pair->kind];
}

void comparison_release(struct comparison *comparison)
{
    findings_release(&comparison->findings);
    free(comparison->headline);
    map_clear(&comparison->labels, NULL);
    free(comparison->pairs);
    free(comparison->quantities);
}
