#include "counters/defined_events.h"

#include <errno.h>

#include "config/scan.h"
#include "counters/cpu_facts.h"
#include "counters/cpu_names.h"
#include "counters/kernel.h"
#include "counters/machine.h"
#include "counters/papi_library.h"
#include "counters/plain_events.h"
#include "counters/trial.h"

enum { MOST_NESTED = 8, MOST_PARTS = 2 };

/* What became of a defined event that another one uses. */
struct outcome {
    bool in_progress;
    struct name_match match;
    struct event_recipe recipe;
};

struct chooser {
    const struct name_search *search;
    struct core_choice core;
    struct outcome *outcomes[SETTINGS_MAX_EVENTS]; /* for each event of the settings, or NULL */
    unsigned depth;
    const char *culprit;
    const char *denial; /* why the kernel denied a counter that the CPU has */
};

/* One name of a formula: a number about the CPU, or else a recipe. */
struct input {
    int fact;
    int code;
    struct event_recipe recipe;
};

static bool is_for_this_cpu(const struct chooser *chooser, const char *patterns)
{
    if (!patterns)
        return true;
    if (machine_pmu()->error || papi_library_load(chooser->search->settings))
        return false;
    const char *cpu = cpu_names_find(chooser->core.type).name;
    char buffer[64];
    struct text copy = TEXT_IN(buffer);
    text_add(&copy, patterns);
    for (char *rest = buffer; cpu && rest;) {
        if (pattern_matches(strsep(&rest, LIST_SEPARATORS), cpu))
            return true;
    }
    return false;
}

static struct name_match find_plain_input(struct chooser *chooser, const char *name,
                                          struct event_recipe *recipe)
{
    const struct name_search *search = chooser->search;
    struct name_match match = plain_event_find(search, name, chooser->core, recipe);
    if (match.kind == NAME_OTHER_COMPONENT)
        return name_unavailable("it is not counted for each thread; use it in a metric instead");
    if (match.kind != NAME_COUNTER)
        return match;
    const struct counter_spec *first = &recipe->terms[0];
    if (recipe->is_duration ||
        (counter_spec_is_clock(first) && first->exclude_user != first->exclude_kernel))
        return name_unavailable("it is a time, not a counter; use it in a metric instead");
    struct trial trial = trial_of_recipe(recipe, search->settings->domain);
    if (!trial.error)
        return match;
    const char *problem = machine_explain(search->arena, trial.refused, trial.error);
    if (trial.error == -EACCES || trial.error == -EPERM)
        chooser->denial = problem;
    return name_unavailable(problem);
}

static struct name_match choose(struct chooser *chooser, size_t index, struct event_recipe *recipe);

/* Within its own definition, a name stands for the plain event. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MOST_NESTED */
static struct name_match find_input(struct chooser *chooser, const char *name, struct input *input)
{
    input->fact = cpu_fact(name);
    if (input->fact != CPU_FACT_UNKNOWN)
        return input->fact >= 0 ? name_found() : name_unavailable("this CPU has no such number");
    const struct settings *settings = chooser->search->settings;
    const struct event_request *event = settings_find_event(settings, name);
    if (event && event->definition_count) {
        size_t index = (size_t)(event - settings->events);
        if (!chooser->outcomes[index] || !chooser->outcomes[index]->in_progress)
            return choose(chooser, index, &input->recipe);
    }
    return find_plain_input(chooser, name, &input->recipe);
}

/* The index of this counter among the recipe's terms, which gain it if need be; or -1. */
static int find_or_add_term(struct event_recipe *recipe, const struct counter_spec *spec)
{
    for (unsigned i = 0; i < recipe->term_count; i++) {
        const struct counter_spec *held = &recipe->terms[i];
        if (counter_spec_same_event(held, spec) && held->exclude_user == spec->exclude_user &&
            held->exclude_kernel == spec->exclude_kernel)
            return (int)i;
    }
    if (recipe->term_count == EVENT_MAX_TERMS)
        return -1;
    recipe->terms[recipe->term_count] = *spec;
    return (int)recipe->term_count++;
}

static const char *write_postfix(struct arena *arena, const struct formula *formula,
                                 const char *const *inputs)
{
    char buffer[FORMULA_MAX_LENGTH];
    struct text text = TEXT_IN(buffer);
    formula_write_postfix(formula, inputs, &text);
    return text.overflowed ? NULL : arena_strdup(arena, buffer);
}

/* Adds the part's counters to the whole. Returns the part's value in terms of those, or NULL. */
static const char *merge(struct arena *arena, const struct event_recipe *part,
                         struct event_recipe *whole)
{
    const char *terms[EVENT_MAX_TERMS];
    const char *sum = "";
    for (size_t i = 0; i < part->term_count; i++) {
        int index = find_or_add_term(whole, &part->terms[i]);
        if (index < 0 || !(terms[i] = arena_printf(arena, "N%d|", index)) ||
            !(sum = arena_printf(arena, "%s%s%s", sum, terms[i], i ? "+|" : "")))
            return NULL;
    }
    if (!part->postfix)
        return sum;
    struct formula_error error;
    const struct formula *formula = formula_parse_postfix(arena, part->postfix, &error);
    return formula ? write_postfix(arena, formula, terms) : NULL;
}

static bool fits_in_one_group(struct event_recipe *recipe)
{
    struct plan_group group = {.counters = recipe->terms, .counter_count = recipe->term_count};
    int error = recipe->term_count > 1 ? kernel_try_group(&group) : 0;
    return !error || error == -EBUSY;
}

/* Returns false if the counters cannot all run at once. */
static bool combine(struct arena *arena, const struct formula *formula, const struct input *inputs,
                    struct event_recipe *recipe)
{
    size_t count = formula_input_count(formula);
    /* Each term's modes were settled when it was tried. */
    *recipe = (struct event_recipe){.domain_given = true};
    for (size_t i = 0; i < count; i++) {
        if (inputs[i].recipe.terms[0].leads_group)
            find_or_add_term(recipe, &inputs[i].recipe.terms[0]);
    }
    const char *values[FORMULA_MAX_INPUTS];
    for (size_t i = 0; i < count; i++) {
        const struct event_recipe *part = &inputs[i].recipe;
        values[i] = inputs[i].fact >= 0 ? arena_printf(arena, "%d|", inputs[i].fact)
                                        : merge(arena, part, recipe);
        if (!values[i] || part->other_core)
            return false;
        if (part->core_type)
            recipe->core_type = part->core_type;
    }
    recipe->postfix = write_postfix(arena, formula, values);
    return recipe->postfix && fits_in_one_group(recipe);
}

/* The parts of a sum can take turns on the counters. */
static bool chain_parts(const struct formula *formula, struct input *inputs,
                        struct event_recipe *recipe)
{
    if (!formula_only_adds(formula) || formula_input_count(formula) != MOST_PARTS)
        return false;
    for (size_t i = 0; i < MOST_PARTS; i++) {
        if (inputs[i].fact >= 0 || inputs[i].recipe.other_core)
            return false;
    }
    *recipe = inputs[0].recipe;
    recipe->other_core = &inputs[1].recipe;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static struct name_match try_definition(struct chooser *chooser, const char *text,
                                        struct event_recipe *recipe)
{
    struct arena *arena = chooser->search->arena;
    struct formula_error error;
    const struct formula *formula = formula_parse(arena, text, &error);
    size_t count = formula ? formula_input_count(formula) : 0;
    struct input *inputs = arena_alloc(arena, count * sizeof(*inputs));
    if (!formula || !inputs)
        return name_unavailable(NULL);
    struct name_match match = name_found();
    bool has_counter = false;
    for (size_t i = 0; i < count; i++) {
        const char *name = formula_input_name(formula, i);
        chooser->culprit = name;
        match = find_input(chooser, name, &inputs[i]);
        if (match.kind != NAME_COUNTER)
            return match;
        has_counter |= inputs[i].fact < 0;
    }
    chooser->culprit = NULL;
    if (!has_counter)
        return name_unavailable("its definition names no event; make it a metric");
    /* Another name for one event can still go into a PAPI set. */
    if (count == 1 && formula_only_adds(formula)) {
        *recipe = inputs[0].recipe;
        return match;
    }
    if (combine(arena, formula, inputs, recipe) || chain_parts(formula, inputs, recipe))
        return name_found();
    return name_unavailable("its definition needs more counters at once than this CPU has; make "
                            "it a metric");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static struct name_match choose(struct chooser *chooser, size_t index, struct event_recipe *recipe)
{
    const struct event_request *event = &chooser->search->settings->events[index];
    struct outcome *outcome = chooser->outcomes[index];
    if (!outcome) {
        if (chooser->depth == MOST_NESTED)
            return name_unavailable("definitions nest at most 8 deep");
        outcome = chooser->outcomes[index] = arena_alloc(chooser->search->arena, sizeof(*outcome));
        if (!outcome)
            return name_unavailable(NULL);
        outcome->in_progress = true;
        outcome->match = name_unavailable("none of its definitions is for this CPU");
        chooser->depth++;
        for (size_t i = 0; i < event->definition_count && outcome->match.kind != NAME_COUNTER;
             i++) {
            if (is_for_this_cpu(chooser, event->definitions[i].cpus))
                outcome->match =
                    try_definition(chooser, event->definitions[i].formula, &outcome->recipe);
        }
        chooser->depth--;
        outcome->in_progress = false;
    }
    *recipe = outcome->recipe;
    return outcome->match;
}

static bool is_used_by_another(const struct settings *settings, const struct event_request *event)
{
    for (size_t i = 0; i < settings->event_count; i++) {
        const struct event_request *other = &settings->events[i];
        for (size_t d = 0; other != event && d < other->definition_count; d++) {
            if (strstr(other->definitions[d].formula, event->name))
                return true;
        }
    }
    return false;
}

struct name_match defined_event_find(const struct name_search *search,
                                     const struct event_request *event, uint32_t core_type,
                                     struct event_recipe *recipe, const char **culprit)
{
    struct chooser chooser = {.search = search, .core = {core_type, event->defined_by_us}};
    struct name_match match = choose(&chooser, (size_t)(event - search->settings->events), recipe);
    /* In a PAPI set it could not share its counter with the event that uses it. */
    if (is_used_by_another(search->settings, event))
        match.code = 0;
    if (match.kind == NAME_COUNTER)
        return match;
    *culprit = chooser.denial ? NULL : chooser.culprit;
    if (chooser.denial)
        return name_unavailable(chooser.denial);
    if (!event->defined_by_us)
        return match;
    /* The last of our alternatives is only a fallback, so its own problem would mislead. */
    *culprit = NULL;
    const char *problem = papi_library_load(search->settings);
    if (problem)
        return name_unavailable(problem);
    struct cpu_name cpu = cpu_names_find(core_type);
    return name_unavailable(
        cpu.name && cpu.name == cpu.table
            ? "this CPU has no event for it"
            : "this PAPI has no event for it, as it does not know this CPU; use a newer one");
}
