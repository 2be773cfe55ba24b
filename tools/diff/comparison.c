#include "tools/diff/comparison.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/spelling.h"
#include "tools/util/cli.h"

const char *const side_names[SIDES] = {"old", "new"};

static void keep_first(char **kept, const char *text)
{
    if (!*kept && text)
        *kept = must_copy(text);
}

/* Repeats mostly say the same with other numbers, so the first of each kind speaks for them. */
static void add_warnings(struct comparison *comparison, size_t side, struct map *told,
                         const struct view *rows, const struct view *regions)
{
    struct findings warnings = {0};
    findings_add_warnings(&warnings, rows, regions);
    for (size_t i = 0; i < warnings.count; i++) {
        const struct finding *warning = &warnings.items[i];
        if (!map_get(told, warning->kind, strlen(warning->kind)))
            findings_add(&comparison->findings, warning->level, warning->kind, "%s: %s",
                         side_names[side], warning->text);
    }
    for (size_t i = 0; i < warnings.count; i++)
        *map_slot(told, warnings.items[i].kind, strlen(warnings.items[i].kind)) = told;
    findings_release(&warnings);
}

static int add_run(struct comparison *comparison, size_t side, const struct run_entry *run,
                   struct map *told)
{
    const struct request *request = comparison->request;
    bool with_rows = request->by != BY_REGION;
    struct model *model = request_new_model(request);
    /* Every row is compared, so `top` only saves ordering the rest. */
    struct view_options options = {.by = with_rows ? request->by : BY_HOST,
                                   .filter = &request->filter,
                                   .top = VIEW_TOP_FOR_FINDINGS};
    struct view *rows = view_new(model, options);
    options.by = BY_REGION;
    struct view *regions = view_new(model, options);
    view_attach(rows);
    view_attach(regions);
    bool loaded = model_load(model, run) == 0 && request_check_metrics(request, model);
    if (loaded) {
        view_finish(rows);
        view_finish(regions);
        repeats_add(&comparison->sides[side].repeats, rows, with_rows, regions);
        add_warnings(comparison, side, told, rows, regions);
        keep_first(&comparison->sides[side].command, model->command);
        keep_first(&comparison->sides[side].domain, model->domain);
        comparison->sides[side].delay_ns = model->delay_ns;
    }
    view_free(rows);
    view_free(regions);
    model_free(model);
    return loaded ? 0 : -1;
}

static int load_side(struct comparison *comparison, size_t side, const char *path, const char *run)
{
    struct catalog *catalog = &comparison->sides[side].catalog;
    if (catalog_scan(catalog, &path, 1, NULL, 0) != 0 || catalog_choose(catalog, run) != 0)
        return -1;
    struct map told = {0};
    int result = 0;
    for (size_t i = 0; i < catalog->chosen_count && result == 0; i++)
        result = add_run(comparison, side, catalog->chosen[i], &told);
    map_clear(&told, NULL);
    size_t failed = comparison->sides[side].repeats.failed_runs;
    if (failed)
        findings_add(&comparison->findings, FINDING_WARNING, "failed_runs",
                     "%s: The command failed in %zu of %s.", side_names[side], failed,
                     words_count(catalog->chosen_count, "run").text);
    if (!run && catalog->run_count > catalog->chosen_count)
        findings_add(&comparison->findings, FINDING_NOTE, "other_runs",
                     "%s: The record holds %zu runs, and the newest %s used; --%s-run chooses.",
                     side_names[side], catalog->run_count,
                     catalog->chosen_count > 1 ? "series is" : "is", side_names[side]);
    return result;
}

const struct quantity *comparison_require(const struct comparison *comparison, const char *typed,
                                          const char *place)
{
    struct spelling spelling = {.typed = typed};
    const struct quantity *found = NULL;
    for (size_t side = 0; side < SIDES; side++) {
        const struct repeats *repeats = &comparison->sides[side].repeats;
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
        const struct repeats *repeats = &comparison->sides[side].repeats;
        for (size_t i = 0; i < repeats->quantity_count; i++) {
            const struct quantity *quantity = &repeats->quantities[i];
            if (side == OLD || !repeats_quantity(&comparison->sides[OLD].repeats, quantity->name))
                *APPEND(comparison->quantities, comparison->quantity_count) = *quantity;
        }
    }
    return 0;
}

/* What both sides say is said once. */
static void merge_twins(struct findings *findings)
{
    size_t lead = strlen("old: ");
    size_t kept = 0;
    for (size_t i = 0; i < findings->count; i++) {
        struct finding finding = findings->items[i];
        size_t twin = 0;
        while (twin < kept && (strncmp(findings->items[twin].text, "old: ", lead) != 0 ||
                               strcmp(findings->items[twin].text + lead, finding.text + lead) != 0))
            twin++;
        if (twin < kept) {
            char *text = findings->items[twin].text;
            memmove(text, text + lead, strlen(text + lead) + 1);
            free(finding.text);
        } else {
            findings->items[kept++] = finding;
        }
    }
    findings->count = kept;
}

bool comparison_domains_differ(const struct comparison *comparison)
{
    const char *old = comparison->sides[OLD].domain;
    const char *new = comparison->sides[NEW].domain;
    return old && new &&strcmp(old, new) != 0;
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
        const struct quantity *metric = repeats_quantity(&comparison->sides[side].repeats, name);
        formulas[side] = metric ? metric->formula : NULL;
    }
    return formulas[OLD] && formulas[NEW] && !is_same_formula(formulas[OLD], formulas[NEW]);
}

static void compare_settings(struct comparison *comparison)
{
    const struct side *old = &comparison->sides[OLD];
    const struct side *new = &comparison->sides[NEW];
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
    if (old->delay_ns != new->delay_ns)
        findings_add(findings, FINDING_WARNING, "delays_differ",
                     "The counts cannot be compared: the delay was %s, and is now %s.",
                     words_time((double)old->delay_ns).text,
                     words_time((double)new->delay_ns).text);
    if (strcmp(old->catalog.chosen[0]->id, new->catalog.chosen[0]->id) == 0)
        findings_add(findings, FINDING_WARNING, "same_run", "Both sides hold the run %s.",
                     old->catalog.chosen[0]->id);
    if (old->repeats.run_count == 1 && new->repeats.run_count == 1)
        findings_add(findings, FINDING_NOTE, "no_repeats",
                     "With one run on each side the noise is unknown; 'threadstat run --repeat N' "
                     "measures it.");
    else if (old->repeats.run_count == 1 || new->repeats.run_count == 1)
        findings_add(findings, FINDING_NOTE, "one_side_repeats",
                     "Only one side has repeats, and the other is taken to be as noisy.");
}

int comparison_build(struct comparison *comparison, const char *const paths[SIDES],
                     const char *const runs[SIDES])
{
    for (size_t side = 0; side < SIDES; side++) {
        if (load_side(comparison, side, paths[side], runs[side]) != 0)
            return -1;
    }
    merge_twins(&comparison->findings);
    compare_settings(comparison);
    comparison_match(comparison);
    return choose_quantities(comparison);
}

const char *pair_kind_name(const struct comparison *comparison, const struct pair *pair)
{
    static const char *const names[] = {"total", "command", NULL, "region"};
    return pair->kind == SUBJECT_ROW ? grouping_names[comparison->request->by] : names[pair->kind];
}

void comparison_release(struct comparison *comparison)
{
    for (size_t side = 0; side < SIDES; side++) {
        catalog_release(&comparison->sides[side].catalog);
        repeats_release(&comparison->sides[side].repeats);
        free(comparison->sides[side].command);
        free(comparison->sides[side].domain);
    }
    for (size_t i = 0; i < comparison->gate_count; i++)
        gate_release(&comparison->gates[i]);
    findings_release(&comparison->findings);
    free(comparison->gates);
    free(comparison->pairs);
    free(comparison->quantities);
}
