/* Making a plan: from names to recipes, and from recipes to the sources that can count them. */
#include <errno.h>

#include "base/spelling.h"
#include "config/columns.h"
#include "counters/components.h"
#include "counters/kernel.h"
#include "counters/machine.h"
#include "counters/papi_library.h"
#include "counters/papi_names.h"
#include "counters/papi_set.h"
#include "counters/perf_names.h"
#include "counters/plan.h"
#include "counters/schedule.h"

enum { NOT_TRIED = 1 };

struct resolver {
    struct plan *plan;
    struct arena *arena;
    const struct settings *settings;
    enum plan_purpose purpose;
    struct event_recipe *recipes;
    int *papi_codes;
    int pmu_error;
    const char *no_pmu_reason;
    int software_errors[2]; /* with the kernel, and without */
};

static void set_missing(struct plan_event *event, const char *reason)
{
    event->source = SOURCE_NONE;
    event->missing = reason ? reason : "out of memory";
}

static const char *explain(struct resolver *resolver, const struct counter_spec *spec, int error)
{
    return error == KERNEL_SANDBOXED ? kernel_failure(error)
                                     : machine_explain(resolver->arena, spec, error);
}

/* NULL if hardware events can be counted at all. */
static const char *no_pmu_reason(struct resolver *resolver)
{
    if (resolver->pmu_error == NOT_TRIED) {
        struct plan *plan = resolver->plan;
        struct counter_spec any = {.type = PERF_TYPE_HARDWARE, .exclude_kernel = true};
        resolver->pmu_error = machine_try_pmu();
        if (resolver->pmu_error)
            resolver->no_pmu_reason = explain(resolver, &any, resolver->pmu_error);
        else
            plan->core_type_count =
                machine_core_types(MACHINE_PMU_DIRECTORY, plan->core_types, PLAN_MAX_CORE_TYPES);
    }
    return resolver->no_pmu_reason;
}

static bool wants_papi_sets(const struct resolver *resolver)
{
    enum engine engine = resolver->settings->engine;
    return engine == ENGINE_PAPI || (engine == ENGINE_AUTO && resolver->purpose != PLAN_FOR_CHILD);
}

void plan_visit_names(name_visitor *visit, void *context)
{
    perf_names_visit(visit, context);
    if (!papi_library_load(NULL))
        papi_names_visit(visit, context);
}

static void offer_name(void *spelling, const char *name, const char *description)
{
    (void)description;
    spelling_offer(spelling, name);
}

static const char *explain_unknown(struct arena *arena, const char *name, const char *problem)
{
    const char *perf_advice = perf_names_explain_syntax(name);
    if (perf_advice)
        return perf_advice;
    struct spelling spelling = {.typed = name};
    plan_visit_names(offer_name, &spelling);
    for (size_t i = 0; i < OS_COLUMN_COUNT; i++)
        spelling_offer(&spelling, os_columns[i].name);
    bool only_masks_differ =
        spelling_starts_with(name, spelling.nearest) && name[strlen(spelling.nearest)] == ':';
    if (spelling.nearest[0] && !(problem && only_masks_differ))
        return arena_printf(arena, "no such event; did you mean %s?", spelling.nearest);
    return arena_printf(arena, "no such event; %s",
                        problem ? problem : "`threadstat list` shows what can be counted");
}

static struct papi_name ask_papi(struct resolver *resolver, const char *name,
                                 struct event_recipe *recipe)
{
    const char *problem = papi_library_load(resolver->settings);
    return problem ? (struct papi_name){PAPI_NAME_UNAVAILABLE, 0, problem}
                   : papi_names_find(resolver->arena, name, recipe);
}

/* With `engine = papi`, one of perf's names goes to PAPI under its `perf::` twin. */
static int papi_code_for_perf_name(struct resolver *resolver, const char *name)
{
    const char *twin = arena_printf(resolver->arena, PAPI_PERF_PREFIX "%s", name);
    struct event_recipe unwanted;
    return twin ? ask_papi(resolver, twin, &unwanted).code : 0;
}

/* Settles the name without PAPI where that changes no count. Returns whether it did. */
static bool find_without_papi(struct resolver *resolver, struct plan_event *event,
                              struct event_recipe *recipe)
{
    const struct preset_equivalent *equivalent = perf_names_equivalent(event->name);
    bool surely_preset = equivalent || (event->group_name && resolver->purpose != PLAN_TO_INSPECT &&
                                        spelling_starts_with(event->name, "PAPI_"));
    if (surely_preset && no_pmu_reason(resolver)) {
        set_missing(event, resolver->no_pmu_reason);
        return true;
    }
    /* PAPI's presets count on one kind of core only. */
    bool hybrid = resolver->plan->core_type_count && resolver->settings->engine != ENGINE_PAPI;
    if (equivalent && equivalent->on_every_cpu && (hybrid || !wants_papi_sets(resolver)))
        return perf_names_find(equivalent->perf_name, recipe);
    return !wants_papi_sets(resolver) && spelling_starts_with(event->name, PAPI_PERF_PREFIX) &&
           perf_names_find(event->name + strlen(PAPI_PERF_PREFIX), recipe);
}

static void find_event(struct resolver *resolver, size_t index)
{
    struct plan_event *event = &resolver->plan->events[index];
    struct event_recipe *recipe = &resolver->recipes[index];
    event->source = SOURCE_KERNEL;
    if (perf_names_find(event->name, recipe)) {
        if (resolver->settings->engine == ENGINE_PAPI)
            resolver->papi_codes[index] = papi_code_for_perf_name(resolver, event->name);
        return;
    }
    if (find_without_papi(resolver, event, recipe))
        return;

    struct papi_name found = ask_papi(resolver, event->name, recipe);
    const struct preset_equivalent *equivalent = perf_names_equivalent(event->name);
    resolver->papi_codes[index] = found.code;
    if (found.kind == PAPI_NAME_OTHER_COMPONENT) {
        event->source = SOURCE_COMPONENT;
    } else if (found.kind == PAPI_NAME_CPU) {
        return;
    } else if (equivalent) {
        perf_names_find(equivalent->perf_name, recipe);
    } else if (found.kind == PAPI_NAME_UNKNOWN) {
        event->unknown = true;
        set_missing(event, explain_unknown(resolver->arena, event->name, found.problem));
    } else {
        bool blame_pmu = spelling_starts_with(event->name, "PAPI_") && no_pmu_reason(resolver);
        set_missing(event, blame_pmu ? resolver->no_pmu_reason : found.problem);
    }
}

static bool is_clock(const struct counter_spec *spec)
{
    return counter_spec_is_software(spec, PERF_COUNT_SW_TASK_CLOCK) ||
           counter_spec_is_software(spec, PERF_COUNT_SW_CPU_CLOCK);
}

/* Without the kernel these would read zero, whatever happened. */
static bool happens_only_in_kernel(const struct counter_spec *spec)
{
    enum { CGROUP_SWITCHES = 11 };
    return spec->type == PERF_TYPE_TRACEPOINT || counter_spec_is_software(spec, CGROUP_SWITCHES) ||
           counter_spec_is_software(spec, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           counter_spec_is_software(spec, PERF_COUNT_SW_CPU_MIGRATIONS);
}

static void choose_domain(struct counter_spec *spec, bool given, enum domain domain)
{
    if (given && !happens_only_in_kernel(spec) && !is_clock(spec))
        return;
    spec->exclude_user = false;
    /* The clocks run on in the kernel whatever is asked, and asking for less needs no privilege. */
    spec->exclude_kernel = counter_spec_is_hardware(spec) ? domain == DOMAIN_USER : is_clock(spec);
}

/*
 * Every kernel has the usual software events, so only the permission is in question. The dummy
 * event answers that, while opening and closing a real one makes the kernel patch its own code.
 */
static int try_counter(struct resolver *resolver, struct counter_spec *spec)
{
    if (spec->type != PERF_TYPE_SOFTWARE || spec->config > PERF_COUNT_SW_DUMMY)
        return kernel_try_counter(spec);
    int *error = &resolver->software_errors[spec->exclude_kernel];
    if (*error == NOT_TRIED) {
        struct counter_spec dummy = {PERF_TYPE_SOFTWARE, .exclude_kernel = spec->exclude_kernel,
                                     .config = PERF_COUNT_SW_DUMMY};
        *error = kernel_try_counter(&dummy);
    }
    return *error;
}

/* The kernel's clocks ignore the mode, so a clock of one mode is that part of the CPU time. */
static bool take_part_of_cpu_time(struct plan_event *event, const struct event_recipe *recipe)
{
    const struct counter_spec *spec = &recipe->terms[0];
    if (recipe->term_count != 1 || recipe->postfix || !recipe->domain_given || !is_clock(spec) ||
        spec->exclude_user == spec->exclude_kernel)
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
    for (size_t i = 0; i < recipe->term_count; i++) {
        struct counter_spec *spec = &recipe->terms[i];
        choose_domain(spec, recipe->domain_given, resolver->settings->domain);
        if (counter_spec_is_hardware(spec))
            no_pmu_reason(resolver); /* learns the kinds of core */
        int error = try_counter(resolver, spec);
        if (!error)
            continue;
        bool whole = is_clock(spec) || !(spec->exclude_user || spec->exclude_kernel);
        if (whole && recipe->term_count == 1 && !recipe->postfix)
            event->term_count = perf_names_os_columns(spec, event->terms);
        if (event->term_count)
            event->source = SOURCE_OS;
        else
            set_missing(event, explain(resolver, spec, error));
        return;
    }
    event->postfix = recipe->postfix;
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
    if (resolver->purpose == PLAN_FOR_CHILD) {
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
                                arena_alloc(arena, count * sizeof(*resolver.papi_codes)),
                                NOT_TRIED,
                                NULL,
                                {NOT_TRIED, NOT_TRIED}};
    if (!plan->events || !plan->groups || !resolver.recipes || !resolver.papi_codes)
        return -ENOMEM;
    plan->event_count = count;
    plan->seccomp_filters = count ? machine_seccomp_filters() : 0;
    if (plan->seccomp_filters)
        machine_heed_seccomp();

    for (size_t i = 0; i < count; i++) {
        plan->events[i].name = settings->events[i].name;
        plan->events[i].group_name = settings->events[i].group;
        find_event(&resolver, i);
        if (plan->events[i].source == SOURCE_KERNEL)
            try_event(&resolver, i);
    }
    struct schedule schedule = {plan, arena, resolver.recipes, kernel_try_group, {false}};
    const char *problem =
        wants_papi_sets(&resolver) ? give_events_to_papi(&resolver, &schedule) : NULL;
    plan->note = settings->engine == ENGINE_PAPI ? problem : NULL;
    schedule_kernel_events(&schedule, settings);
    start_components(&resolver);
    return plan_lay_out(plan, arena) ? 0 : -ENOMEM;
}
