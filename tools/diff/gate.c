#include "tools/diff/gate.h"

#include <math.h>
#include <stdlib.h>

#include "base/spelling.h"
#include "tools/util/cli.h"

/* Less growth outside the threads than either of these may be the loader's, or our own. */
static const double LEAST_HIDDEN_NS = 3e6, LEAST_HIDDEN_SHARE = 0.05;

/* Reads `5%`, with any spaces around its parts. */
static bool parse_percent(const char *text, double *percent)
{
    char *end = NULL;
    *percent = strtod(text, &end);
    if (end == text || !isfinite(*percent))
        return false;
    end += strspn(end, " ");
    return *end == '%' && !end[1 + strspn(end + 1, " ")];
}

bool gate_rule_parse(struct gate_rule *rule, const char *text)
{
    rule->text = text;
    /* The last sign is the rule's, since a C++ name may hold others. */
    const char *sign = text + strlen(text);
    while (sign > text && *sign != '>' && *sign != '<')
        sign--;
    double percent = 0;
    if (sign == text || !parse_percent(sign + 1, &percent))
        return !cli_usage_error("--fail-if takes COUNT>LIMIT%% in quotes, such as 'cpu_ns>5%%' or "
                                "'cpu_ns@worker>5%%', not '%s'",
                                text);
    rule->on_fall = *sign == '<';
    rule->limit = percent / 100;
    if (rule->on_fall ? percent > 0 : percent < 0)
        return !cli_usage_error("--fail-if '%s': write >%g%% for a rise, or <-%g%% for a fall",
                                text, fabs(percent), fabs(percent));
    const char *at = memchr(text, '@', (size_t)(sign - text));
    rule->quantity_name = trimmed_copy(text, (size_t)((at ? at : sign) - text));
    if (at)
        rule->row_name = trimmed_copy(at + 1, (size_t)(sign - at - 1));
    return true;
}

void gate_rule_release(struct gate_rule *rule)
{
    free(rule->quantity_name);
    free(rule->row_name);
}

/* Says why the rule cannot be judged. */
PRINTF_LIKE(2) static void refuse(const struct gate *gate, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    char *reason = must_format_list(format, list);
    va_end(list);
    if (gate->names_new_side)
        cli_warn("--fail-if '%s' for %s: %s", gate->rule->text, gate->comparison->sides[NEW]->name,
                 reason);
    else
        cli_warn("--fail-if '%s': %s", gate->rule->text, reason);
    free(reason);
}

/* The ways to name a row, from the most exact: `worker-*`, `worker-0..7` and `worker`. */
enum closeness { BY_KEY, BY_LABEL, BY_STEM, CLOSENESS_COUNT };

static bool is_called(const struct subject *subject, const char *name, enum closeness closeness)
{
    if (!subject || subject->kind == SUBJECT_TOTAL)
        return false;
    if (closeness != BY_STEM)
        return strcmp(closeness == BY_KEY ? subject->key : subject->label, name) == 0;
    if (subject->function)
        return strcmp(subject->function, name) == 0;
    /* `worker` for `worker-*` */
    size_t length = strlen(name);
    const char *rest = subject->key + length;
    return subject->kind == SUBJECT_ROW && strncmp(subject->key, name, length) == 0 &&
           strchr(rest, '*') && !rest[strspn(rest, "*-_#:/. ")];
}

/* Returns false after a message, if the name fits several. */
static bool find_called(const struct gate *gate, bool among_functions, enum closeness closeness,
                        const struct pair **found)
{
    const struct comparison *comparison = gate->comparison;
    const char *name = gate->rule->row_name;
    for (size_t i = 0; i < comparison->pair_count; i++) {
        const struct pair *pair = &comparison->pairs[i];
        if ((pair->kind == SUBJECT_FUNCTION) != among_functions ||
            !(is_called(pair->subjects[OLD], name, closeness) ||
              is_called(pair->subjects[NEW], name, closeness) ||
              (closeness == BY_LABEL && pair->kind >= SUBJECT_ROW &&
               strcmp(pair->label, name) == 0)))
            continue;
        if (*found) {
            refuse(gate, "that names both the %s '%s' and the %s '%s'",
                   pair_kind_name(comparison, *found), (*found)->label,
                   pair_kind_name(comparison, pair), pair->label);
            return false;
        }
        *found = pair;
    }
    return true;
}

/* Roles and regions are exact, so they go before a sampled function of the same name. */
static const struct pair *find_pair(const struct gate *gate)
{
    const struct comparison *comparison = gate->comparison;
    const char *name = gate->rule->row_name;
    const struct pair *found = NULL;
    for (int pass = 0; pass < 2; pass++) {
        bool among_functions = (pass == 0) == (comparison->request->by == BY_FUNCTION);
        for (enum closeness closeness = BY_KEY; closeness < CLOSENESS_COUNT; closeness++) {
            if (!find_called(gate, among_functions, closeness, &found))
                return NULL;
            if (found)
                return found;
        }
    }
    struct spelling spelling = {.typed = name};
    for (size_t i = 0; i < comparison->pair_count; i++)
        spelling_offer(&spelling, pair_key(&comparison->pairs[i]));
    if (*spelling.nearest)
        refuse(gate, "neither side has a row or region '%s'; did you mean '%s'?", name,
               spelling.nearest);
    else
        refuse(gate, "neither side has a row or region '%s'", name);
    return NULL;
}

static const struct pair *find_whole_command(const struct comparison *comparison)
{
    /* It includes the warm-up that a delay leaves out, which would water down a change. */
    if (comparison->sides[NEW]->delay_ns)
        return NULL;
    for (size_t i = 0; i < comparison->pair_count; i++) {
        if (comparison->pairs[i].kind == SUBJECT_COMMAND)
            return &comparison->pairs[i];
    }
    return NULL;
}

/*
 * Work outside the threads may be too little for a report to warn of, and yet have grown by more
 * than the rule allows. Returns its growth as a share of the new command's CPU time, or else 0.
 */
static double hidden_growth(const struct gate *gate, const struct pair *whole)
{
    const struct comparison *comparison = gate->comparison;
    const struct quantity *cpu =
        repeats_quantity(&comparison->sides[NEW]->repeats, os_columns[OS_CPU_NS].name);
    if (!cpu)
        return 0;
    struct change all = comparison_change(comparison, whole, cpu);
    struct change threads = comparison_change(comparison, &comparison->pairs[0], cpu);
    double growth_ns = all.difference.number - threads.difference.number;
    double allowed_ns =
        fmax(fabs(gate->rule->limit), LEAST_HIDDEN_SHARE) * all.sides[OLD].mean.number;
    bool is_notable = threads.difference.present && all.beyond_noise &&
                      growth_ns > fmax(allowed_ns, LEAST_HIDDEN_NS);
    return is_notable ? growth_ns / all.sides[NEW].mean.number : 0;
}

/* The threads' total would hide a regression in work that left no counts. */
static const struct pair *find_total(const struct gate *gate)
{
    const struct comparison *comparison = gate->comparison;
    const char *name = gate->quantity->name;
    /* These are of whole processes, and are marked if a process was lost. */
    if (strcmp(name, QUANTITY_ELAPSED) == 0 ||
        strcmp(name, os_columns[OS_PEAK_RSS_BYTES].name) == 0)
        return &comparison->pairs[0];
    const struct pair *whole = find_whole_command(comparison);
    double unrecorded = comparison_unrecorded_share(comparison);
    double growth = whole ? hidden_growth(gate, whole) : 0;
    if (whole && (unrecorded > 0 || growth > 0) && os_column_find(name) > OS_WALL_NS &&
        comparison_change(comparison, whole, gate->quantity).difference.present)
        return whole;
    /* Less may be the kernel's freeing of a larger heap at exit, which hides no event. */
    if (growth > 0.5)
        unrecorded = fmax(unrecorded, growth);
    if (unrecorded == 0)
        return &comparison->pairs[0];
    refuse(gate,
           "the total lacks what used %s of the command's CPU time; name a role, as in "
           "'%s@ROLE'",
           words_percent(unrecorded).text, name);
    return NULL;
}

static bool side_can_be_judged(const struct gate *gate, size_t side)
{
    const struct quantity *quantity =
        repeats_quantity(&gate->comparison->sides[side]->repeats, gate->quantity->name);
    const char *reason = quantity ? quantity->reason : NULL;
    struct figure mean = gate->change.sides[side].mean;
    const char *lack = !mean.present                  ? "has no value of"
                       : mean.marks & MARK_INCOMPLETE ? "has an incomplete value of"
                       : mean.marks & MARK_PARTIAL    ? "has threads or runs without"
                                                      : NULL;
    if (!gate->pair->subjects[side])
        refuse(gate, "the %s side has no '%s'", side_names[side], gate->pair->label);
    else if (lack)
        refuse(gate, "the %s side %s %s%s%s", side_names[side], lack, gate->quantity->name,
               reason ? ": " : "", reason ? reason : "");
    return !lack;
}

/* A command that gave up early, or was counted in another way, would pass for a faster one. */
static const char *find_unfairness(const struct gate *gate)
{
    const struct comparison *comparison = gate->comparison;
    const struct side *const *sides = comparison->sides;
    if (sides[OLD]->repeats.failed_runs && sides[NEW]->repeats.failed_runs)
        return "the command failed on both sides";
    if (sides[OLD]->repeats.failed_runs)
        return "the command failed on the old side only";
    if (sides[NEW]->repeats.failed_runs)
        return "the command failed on the new side only";
    if (sides[OLD]->delay_ns != sides[NEW]->delay_ns)
        return "the sides were counted with different delays";
    if (comparison_formulas_differ(comparison, gate->quantity->name))
        return "the sides have different formulas for it; --metric defines it for both";
    if (comparison_domains_differ(comparison) &&
        (gate->quantity->is_event || gate->quantity->is_metric))
        return "the sides were counted in different domains";
    return NULL;
}

static char *describe(const struct gate *gate, bool past_limit)
{
    const struct change *change = &gate->change;
    enum unit unit = unit_of_quantity(gate->quantity);
    char buffer[128];
    struct text how_much = TEXT_IN(buffer);
    if (change->relative.present)
        TEXT_ADD(&how_much, ", ", words_value(change->relative, UNIT_CHANGE).text);
    if (change->relative_noise.present)
        TEXT_ADD(&how_much, " ", words_value(change->relative_noise, UNIT_NOISE).text);
    return must_format(
        "%s%s%s: %s went from %s to %s%s%s", gate->rule->text, gate->names_new_side ? " for " : "",
        gate->names_new_side ? gate->comparison->sides[NEW]->name : "", gate->pair->label,
        words_value(change->sides[OLD].mean, unit).text,
        words_value(change->sides[NEW].mean, unit).text, buffer,
        past_limit && !gate->failed ? ", which is within the noise; more repeats would tell" : "");
}

/* Finds the quantity and the row that the rule means. */
static bool find_subject(struct gate *gate)
{
    char *place = must_format("--fail-if '%s'", gate->rule->text);
    gate->quantity = comparison_require(gate->comparison, gate->rule->quantity_name, place);
    if (gate->quantity)
        gate->pair = gate->rule->row_name ? find_pair(gate) : find_total(gate);
    if (gate->pair && quantity_misleads(gate->quantity, gate->pair->kind))
        gate->quantity = comparison_require(gate->comparison, QUANTITY_ELAPSED, place);
    free(place);
    return gate->quantity && gate->pair;
}

bool gate_judge(struct gate *gate)
{
    if (!find_subject(gate))
        return false;
    gate->change = comparison_change(gate->comparison, gate->pair, gate->quantity);
    if (!side_can_be_judged(gate, OLD) || !side_can_be_judged(gate, NEW))
        return false;
    const char *unfairness = find_unfairness(gate);
    if (unfairness) {
        refuse(gate, "%s", unfairness);
        return false;
    }
    const struct gate_rule *rule = gate->rule;
    const struct change *change = &gate->change;
    /* From zero, any rise is past any limit. */
    double relative = change->relative.present ? change->relative.number
                                               : copysign(INFINITY, change->difference.number);
    bool past_limit = rule->on_fall ? relative < rule->limit : relative > rule->limit;
    gate->failed = past_limit && change->beyond_noise;
    gate->verdict = describe(gate, past_limit);
    return true;
}

void gate_release(struct gate *gate)
{
    free(gate->verdict);
}
