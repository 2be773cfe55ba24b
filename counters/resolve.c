#include "counters/resolve.h"

#include <errno.h>

#include "config/columns.h"
#include "counters/components.h"
#include "counters/event_names.h"
#include "counters/kernel.h"
#include "counters/machine.h"
#include "counters/papi_library.h"
#include "counters/papi_set.h"
#include "counters/perf_names.h"
#include "counters/schedule.h"
#include "counters/trial.h"

struct resolver {
    struct plan *plan;
    struct arena *arena;
    const struct settings *settings;
    enum plan_purpose purpose;
    struct event_recipe *recipes;
    int *papi_codes;
};

static bool wants_papi_sets(const struct resolver *resolver)
{
    enum engine engine = resolver->settings->engine;
    if (resolver->purpose == PLAN_FOR_WATCHER)
        return false;
    return engine == ENGINE_PAPI || (engine == ENGINE_AUTO && resolver->purpose != PLAN_FOR_CHILD);
}

/* The kernel's clocks ignore the mode, so a clock of one mode is that part of the CPU time. */
static bool take_part_of_cpu_time(struct plan_event *event, const struct event_recipe *recipe)
{
    const struct counter_spec *spec = &recipe->terms[0];
    if (recipe->term_count != 1 || recipe->postfix || !recipe->domain_given ||
        !counter_spec_is_clock(spec) || spec->exclude_user == spec->exclude_kernel)
        return false;
    event->source = SOURCE_OS;
    event->terms[event->term_count++] = spec->exclude_user ? OS_SYSTEM_NS : OS_USER_NS;
    return true;
}

static void try_event(struct resolver *resolver, size_t index)
{
    struct plan_event *event = &resolver->plan->events[index];
    struct event_recipe *recipe = &resolver->recipes[index];
    if (take_part_of_cpu_time(event, recipe))
        return;
    struct trial trial = trial_of_recipe(recipe, resolver->settings->domain);
    if (!trial.error) {
        event->postfix = recipe->postfix;
        return;
    }
    const struct counter_spec *spec = trial.refused;
    bool whole = counter_spec_is_clock(spec) || !(spec->exclude_user || spec->exclude_kernel);
    if (whole && recipe->term_count == 1 && !recipe->postfix)
        event->term_count = perf_names_os_columns(spec, event->terms);
    if (event->term_count)
        event->source = SOURCE_OS;
    else
        plan_event_set_missing(event, machine_explain(resolver->arena, spec, trial.error));
}

static void learn_core_types(struct resolver *resolver)
{
    struct plan *plan = resolver->plan;
    for (size_t i = 0; i < plan->event_count; i++) {
        if (plan->events[i].source == SOURCE_KERNEL &&
            counter_spec_is_hardware(&resolver->recipes[i].terms[0])) {
            plan->core_type_count = machine_pmu()->core_type_count;
            memcpy(plan->core_types, machine_pmu()->core_types, sizeof(plan->core_types));
        }
    }
}

static void change_sources(struct plan *plan, enum source from, enum source to)
{
    for (size_t i = 0; i < plan->event_count; i++) {
        if (plan->events[i].source == from)
            plan->events[i].source = to;
    }
}

/* Returns why some events must go to the kernel instead, or NULL. */
static const char *give_events_to_papi(struct resolver *resolver, struct schedule *schedule)
{
    struct plan *plan = resolver->plan;
    size_t chosen = 0;
    size_t left = 0;
    for (size_t i = 0; i < plan->event_count; i++) {
        if (plan->events[i].source != SOURCE_KERNEL)
            continue;
        if (resolver->papi_codes[i])
            plan->events[i].source = SOURCE_PAPI;
        ++*(resolver->papi_codes[i] ? &chosen : &left);
    }
    const char *problem = left ? "PAPI does not know this CPU, or not these events" : NULL;
    if (!chosen)
        return problem;

    struct plan_group *group = NULL;
    if (resolver->settings->engine == ENGINE_AUTO && papi_library_used_by_program())
        problem = "the program uses PAPI itself";
    else if (!(group = schedule_papi_events(schedule)))
        problem = "the events outnumber the free counters";
    else if (!papi_sets_prepare(plan, group, resolver->papi_codes))
        problem = "PAPI refuses these events in one set";
    else
        plan->uses_papi = group->through_papi = true;

    if (!plan->uses_papi) {
        change_sources(plan, SOURCE_PAPI, SOURCE_KERNEL);
        memset(schedule->placed, 0, sizeof(schedule->placed));
        plan->group_count = 0;
    }
    return problem;
}

static void start_components(struct resolver *resolver)
{
    struct plan *plan = resolver->plan;
    if (resolver->purpose == PLAN_FOR_CHILD || resolver->purpose == PLAN_FOR_WATCHER) {
        plan_inherit(plan, true);
        return;
    }
    components_start(plan, resolver->arena, resolver->papi_codes);
    for (size_t i = 0; i < plan->event_count; i++)
        plan->uses_papi |= plan->events[i].source == SOURCE_COMPONENT;
    if (resolver->purpose == PLAN_TO_INSPECT)
        components_stop();
}

int plan_resolve(struct plan *plan, struct arena *arena, const struct settings *settings,
                 enum plan_purpose purpose)
{
    size_t count = settings->event_count;
    *plan = (struct plan){.events = arena_alloc(arena, count * sizeof(*plan->events)),
                          .groups = arena_alloc(arena, (count + 1) * sizeof(*plan->groups))};
    struct resolver resolver = {plan,
                                arena,
                                settings,
                                purpose,
                                arena_alloc(arena, count * sizeof(*resolver.recipes)),
                                arena_alloc(arena, count * sizeof(*resolver.papi_codes))};
    if (!plan->events || !plan->groups || !resolver.recipes || !resolver.papi_codes)
        return -ENOMEM;
    plan->event_count = count;
    plan->seccomp_filters = count ? machine_seccomp_filters() : 0;
    if (plan->seccomp_filters)
        machine_heed_seccomp();

    struct name_search search = {arena, settings, wants_papi_sets(&resolver),
                                 purpose == PLAN_TO_INSPECT};
    for (size_t i = 0; i < count; i++) {
        plan->events[i].name = settings->events[i].name;
        plan->events[i].group_name = settings->events[i].group;
        resolver.papi_codes[i] = event_names_find(&search, &plan->events[i], &resolver.recipes[i]);
        if (plan->events[i].source == SOURCE_KERNEL)
            try_event(&resolver, i);
    }
    learn_core_types(&resolver);
    struct schedule schedule = {plan, arena, resolver.recipes, kernel_try_group, {false}};
    const char *problem =
        wants_papi_sets(&resolver) ? give_events_to_papi(&resolver, &schedule) : NULL;
    plan->note = settings->engine == ENGINE_PAPI ? problem : NULL;
    schedule_kernel_events(&schedule, settings);
    start_components(&resolver);
    return plan_lay_out(plan, arena) ? 0 : -ENOMEM;
}
