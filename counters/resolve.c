#include "counters/resolve.h"

#include <errno.h>

#include "base/spelling.h"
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
    if (resolver->purpose == PLAN_FOR_CHILD || resolver->purpose == PLAN_TO_CHECK)
        return engine == ENGINE_PAPI;
    return engine == ENGINE_PAPI || engine == ENGINE_AUTO;
}

static bool counts_nothing(const struct resolver *resolver)
{
    return resolver->purpose == PLAN_TO_INSPECT || resolver->purpose == PLAN_TO_CHECK;
}

static void take_os_column(struct plan_event *event, int column)
{
    event->source = SOURCE_OS;
    event->term_count = 1;
    event->terms[0] = (uint8_t)column;
}

/* Returns false if the name is not one of the optional OS columns. */
static bool take_optional_column(const struct resolver *resolver, struct plan_event *event)
{
    int column = os_column_find_optional(event->name);
    if (column < 0)
        return false;
    bool in_shim =
        resolver->purpose == PLAN_FOR_FIRST_PROCESS || resolver->purpose == PLAN_FOR_CHILD;
    if (os_column_is_wait(column) && in_shim && !resolver->settings->watcher)
        plan_event_set_missing(
            event, "only `threadstat run` and `attach` can see what a thread waits for");
    else
        take_os_column(event, column);
    return true;
}

static bool is_in_one_mode(const struct event_recipe *recipe)
{
    return recipe->domain_given && recipe->terms[0].exclude_user != recipe->terms[0].exclude_kernel;
}

static bool is_plain(const struct event_recipe *recipe)
{
    return recipe->term_count == 1 && !recipe->postfix && !recipe->other_core;
}

/* Returns false if no OS columns hold the same count. */
static bool take_os_twins(struct plan_event *event, const struct event_recipe *recipe)
{
    const struct counter_spec *spec = &recipe->terms[0];
    if (is_plain(recipe) && (counter_spec_is_clock(spec) || !is_in_one_mode(recipe)))
        event->term_count = perf_names_os_columns(spec, event->terms);
    if (event->term_count)
        event->source = SOURCE_OS;
    return event->term_count;
}

/*
 * The OS columns are read anyway, so they cost a thread nothing more. But they are slow to read for
 * another thread, as samples and the watcher do. PAPI's names stay with PAPI.
 */
static bool prefers_os_twins(const struct resolver *resolver, size_t index)
{
    const struct settings *settings = resolver->settings;
    return settings->engine == ENGINE_AUTO && resolver->purpose != PLAN_FOR_WATCHER &&
           !settings->interval_ns && !settings->signal &&
           !spelling_starts_with(settings->events[index].name, PAPI_PERF_PREFIX) &&
           !resolver->papi_codes[index];
}

static void try_event(struct resolver *resolver, size_t index)
{
    struct plan_event *event = &resolver->plan->events[index];
    struct event_recipe *recipe = &resolver->recipes[index];
    enum domain domain = resolver->settings->domain;
    if (recipe->is_duration) {
        take_os_column(event, OS_WALL_NS);
        return;
    }
    /* The kernel's clocks ignore the mode, so a clock of one mode is that part of the CPU time. */
    if (is_plain(recipe) && counter_spec_is_clock(&recipe->terms[0]) && is_in_one_mode(recipe)) {
        take_os_column(event, recipe->terms[0].exclude_user ? OS_SYSTEM_NS : OS_USER_NS);
        return;
    }
    if ((prefers_os_twins(resolver, index) && take_os_twins(event, recipe)) ||
        trial_spread_over_cores(recipe, domain, resolver->arena))
        return;
    struct trial trial = trial_of_recipe(recipe, domain);
    if (trial.error && !take_os_twins(event, recipe))
        plan_event_set_missing(event, machine_explain(resolver->arena, trial.refused, trial.error));
}

static void find_event(struct resolver *resolver, size_t index)
{
    struct plan_event *event = &resolver->plan->events[index];
    event->name = resolver->settings->events[index].name;
    event->group_name = resolver->settings->events[index].group;
    if (take_optional_column(resolver, event))
        return;
    struct name_search search = {resolver->arena, resolver->settings, wants_papi_sets(resolver),
                                 counts_nothing(resolver)};
    resolver->papi_codes[index] = event_names_find(&search, event, &resolver->recipes[index]);
    if (!resolver->papi_codes[index])
        resolver->papi_codes[index] = papi_library_find_twin(event->name);
    if (event->source == SOURCE_KERNEL)
        try_event(resolver, index);
}

static bool has_hardware_event(const struct resolver *resolver)
{
    for (size_t i = 0; i < resolver->plan->event_count; i++) {
        const struct event_recipe *recipe = &resolver->recipes[i];
        for (size_t term = 0; term < recipe->term_count; term++) {
            if (resolver->plan->events[i].source == SOURCE_KERNEL &&
                counter_spec_is_hardware(&recipe->terms[term]))
                return true;
        }
    }
    return false;
}

static void change_sources(struct plan *plan, enum source from, enum source to)
{
    for (size_t i = 0; i < plan->event_count; i++) {
        if (plan->events[i].source == from)
            plan->events[i].source = to;
    }
}

/*
 * A PAPI set is one group, so on a hybrid CPU all of it stops when the thread leaves one kind of
 * core. It then takes only the events that the first kind alone can count.
 */
static bool suits_papi_set(const struct schedule *schedule, const struct event_recipe *recipe)
{
    const struct counter_spec *spec = &recipe->terms[0];
    return !recipe->other_core && (!schedule->plan->core_kind_count || spec->type == PERF_TYPE_RAW);
}

/* Returns why some events must go to the kernel instead, or NULL. */
static const char *give_events_to_papi(struct resolver *resolver, struct schedule *schedule)
{
    struct plan *plan = resolver->plan;
    const char *problem = NULL;
    bool any = false;
    for (size_t i = 0; i < plan->event_count; i++) {
        if (plan->events[i].source != SOURCE_KERNEL)
            continue;
        if (!suits_papi_set(schedule, &resolver->recipes[i]))
            problem = "a PAPI set counts on only one of this CPU's kinds of core";
        else if (!resolver->papi_codes[i])
            problem = "PAPI has no name for some of these events here";
        else
            plan->events[i].source = SOURCE_PAPI;
        any |= plan->events[i].source == SOURCE_PAPI;
    }
    if (!any)
        return problem;

    struct plan_group *group = NULL;
    if (resolver->settings->engine == ENGINE_AUTO && papi_library_used_by_program())
        problem = "the program uses PAPI itself";
    else if (!papi.suits_threads)
        problem = "this build of PAPI would allocate memory in each thread";
    else if (!(group = schedule_papi_events(schedule)))
        problem = "the events outnumber the free counters";
    else if (!papi_sets_prepare(plan, group, resolver->papi_codes))
        problem = "PAPI refuses these events in one set";
    else
        plan->uses_papi = group->through_papi = true;

    if (!plan->uses_papi) {
        change_sources(plan, SOURCE_PAPI, SOURCE_KERNEL);
        schedule_undo(schedule);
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
    components_start(plan, resolver->arena, resolver->papi_codes, ENERGY_RANGE_FILE);
    for (size_t i = 0; i < plan->event_count; i++)
        plan->uses_papi |= plan->events[i].source == SOURCE_COMPONENT;
    if (counts_nothing(resolver))
        components_stop();
}

int plan_resolve(struct plan *plan, struct arena *arena, const struct settings *settings,
                 enum plan_purpose purpose)
{
    size_t count = settings->event_count;
    *plan = (struct plan){.events = arena_alloc(arena, count * sizeof(*plan->events))};
    struct resolver resolver = {plan,
                                arena,
                                settings,
                                purpose,
                                arena_alloc(arena, count * sizeof(*resolver.recipes)),
                                arena_alloc(arena, count * sizeof(*resolver.papi_codes))};
    if (!plan->events || !resolver.recipes || !resolver.papi_codes)
        return -ENOMEM;
    plan->event_count = count;
    plan->seccomp_filters = count ? machine_seccomp_filters() : 0;
    if (plan->seccomp_filters)
        machine_heed_seccomp();

    for (size_t i = 0; i < count; i++)
        find_event(&resolver, i);
    struct schedule schedule = {.plan = plan,
                                .arena = arena,
                                .recipes = resolver.recipes,
                                .pmu = has_hardware_event(&resolver) ? machine_pmu() : NULL,
                                .try_group = trial_of_group};
    if (!schedule_start(&schedule))
        return -ENOMEM;
    const char *problem =
        wants_papi_sets(&resolver) ? give_events_to_papi(&resolver, &schedule) : NULL;
    plan->note = settings->engine == ENGINE_PAPI ? problem : NULL;
    schedule_kernel_events(&schedule, settings);
    start_components(&resolver);
    return plan_lay_out(plan, arena) ? 0 : -ENOMEM;
}
