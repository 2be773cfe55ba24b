#include "counters/event_names.h"

#include "base/spelling.h"
#include "config/columns.h"
#include "config/scan.h"
#include "counters/defined_events.h"
#include "counters/machine.h"
#include "counters/papi_library.h"
#include "counters/papi_names.h"
#include "counters/perf_names.h"
#include "counters/plain_events.h"
#include "counters/sysfs_pmus.h"

void event_names_visit(name_visitor *visit, void *context)
{
    perf_names_visit(visit, context);
    sysfs_pmus_visit(visit, context);
    if (!papi_library_load(NULL))
        papi_names_visit(visit, context);
}

static void offer_name(void *spelling, const char *name, const char *description)
{
    (void)description;
    spelling_offer(spelling, name);
}

/* What to write in place of another tool's notation, or NULL. */
static const char *explain_other_tool(const char *name)
{
    const char *colon = strrchr(name, ':');
    if (colon && (skip_prefix(colon, ":PMC") || skip_prefix(colon, ":FIXC")))
        return "this is LIKWID's EVENT:COUNTER; leave out the counter, and write the event as "
               "`threadstat list` shows it, with a colon before its mask";
    if (strstr(name, ":PAPI_") || (colon && strstr(name, "TIME") && skip_prefix(name, "PAPI_")))
        return "this is a list as in TAU_METRICS; put commas between the events in place of the "
               "colons, and write wall_ns for TIME";
    if (skip_prefix(name, "L2-"))
        return "to perf, L2 is the last level; write LLC in its place, or use the group `cache`";
    return NULL;
}

static const char *explain_unknown(struct arena *arena, const char *name, const char *problem)
{
    const char *advice = explain_other_tool(name);
    if (advice)
        return advice;
    struct spelling spelling = {.typed = name};
    if (!strchr(name, '/'))
        event_names_visit(offer_name, &spelling);
    for (size_t i = 0; i < OS_COLUMN_LIMIT; i++)
        spelling_offer(&spelling, os_columns[i].name);
    bool only_masks_differ =
        spelling_starts_with(name, spelling.nearest) && name[strlen(spelling.nearest)] == ':';
    if (spelling.nearest[0] && !(problem && only_masks_differ))
        return arena_printf(arena, "no such event; did you mean %s?", spelling.nearest);
    return arena_printf(arena, "no such event; %s",
                        problem ? problem : "`threadstat list` shows what can be counted");
}

/* Without what PAPI and TAU allow in front of a native event. */
static const char *skip_native_prefix(const char *name)
{
    static const char *const prefixes[] = {"perf_event:::", "PAPI_NATIVE_", "PAPI_NATIVE:", NULL};
    for (const char *const *prefix = prefixes; *prefix; prefix++) {
        if (skip_prefix(name, *prefix) && !strstr(name, ":PAPI_"))
            return name + strlen(*prefix);
    }
    return name;
}

/* With `engine = papi`, one of perf's names goes to PAPI under its `perf::` twin. */
static int papi_code_for_perf_name(const struct name_search *search, const char *name)
{
    const char *twin = arena_printf(search->arena, PAPI_PERF_PREFIX "%s", name);
    struct event_recipe unwanted;
    return twin ? plain_event_find(search, twin, (struct core_choice){0}, &unwanted).code : 0;
}

/* Whether perf's name gives the same count, so that PAPI need not be loaded. */
static bool find_without_papi(const struct name_search *search, const char *name,
                              struct event_recipe *recipe)
{
    const struct preset_equivalent *equivalent = perf_names_equivalent(name);
    /* PAPI's presets count on one kind of core only. */
    if (equivalent && equivalent->on_every_cpu &&
        (machine_pmu()->core_type_count || !search->wants_papi_sets))
        return perf_names_find(equivalent->perf_name, recipe);
    return !search->wants_papi_sets && spelling_starts_with(name, PAPI_PERF_PREFIX) &&
           perf_names_find(name + strlen(PAPI_PERF_PREFIX), recipe);
}

struct parts {
    struct event_recipe *first;
    size_t kind_count;
};

static bool add_kind(struct arena *arena, struct parts *parts, const struct event_recipe *recipe)
{
    struct event_recipe **end = &parts->first;
    while (*end)
        end = &(*end)->other_core;
    *end = arena_alloc(arena, sizeof(**end));
    if (!*end)
        return false;
    **end = *recipe;
    /* With a part for each kind, no time is left uncovered. */
    if (++parts->kind_count == machine_pmu()->core_type_count) {
        for (struct event_recipe *part = parts->first; part; part = part->other_core)
            part->one_kind_of_core = true;
    }
    return true;
}

/* A native event that names no kind of core is counted on each kind that has it. */
static bool find_on_each_kind(const struct name_search *search, const char *name,
                              struct event_recipe *recipe)
{
    struct parts parts = {0};
    for (size_t kind = 0; kind < machine_pmu()->core_type_count; kind++) {
        struct event_recipe part;
        struct core_choice core = {.type = machine_pmu()->core_types[kind]};
        if (plain_event_find(search, name, core, &part).kind == NAME_COUNTER &&
            !add_kind(search->arena, &parts, &part))
            return false;
    }
    if (parts.kind_count > 1)
        *recipe = *parts.first;
    return parts.kind_count > 1;
}

static struct name_match find_plain(const struct name_search *search,
                                    const struct plan_event *event, struct event_recipe *recipe)
{
    const char *name = skip_native_prefix(event->name);
    const struct preset_equivalent *equivalent = perf_names_equivalent(name);
    bool is_preset = spelling_starts_with(name, "PAPI_");
    bool surely_exists = equivalent || (is_preset && event->group_name && !search->inspecting);
    if (surely_exists && machine_pmu()->error)
        return name_unavailable(machine_explain_no_pmu(search->arena));
    if (find_without_papi(search, name, recipe))
        return name_found();

    struct name_match match = plain_event_find(search, name, (struct core_choice){0}, recipe);
    const struct counter_spec *first = &recipe->terms[0];
    if (search->settings->engine == ENGINE_PAPI && match.kind == NAME_COUNTER && !match.code &&
        recipe->term_count && !first->leads_group && perf_names_know_stem(name))
        match.code = papi_code_for_perf_name(search, name);
    if (match.kind == NAME_COUNTER && recipe->term_count && counter_spec_is_hardware(first) &&
        !counter_spec_is_generic(first) && find_on_each_kind(search, name, recipe))
        return name_found();
    if (match.kind != NAME_COUNTER && equivalent && perf_names_find(equivalent->perf_name, recipe))
        return name_found();
    if (match.kind == NAME_UNKNOWN)
        return name_unknown(explain_unknown(search->arena, name, match.problem));
    if (match.kind == NAME_UNAVAILABLE && is_preset && machine_pmu()->error)
        return name_unavailable(machine_explain_no_pmu(search->arena));
    return match;
}

static struct name_match find_defined(const struct name_search *search,
                                      const struct event_request *request,
                                      struct event_recipe *recipe)
{
    const struct machine_pmu *pmu = machine_pmu();
    if (request->defined_by_us && pmu->error)
        return name_unavailable(machine_explain_no_pmu(search->arena));
    struct parts parts = {0};
    struct name_match match;
    const char *culprit = NULL;
    size_t kind = 0;
    do {
        uint32_t core_type = pmu->core_type_count ? pmu->core_types[kind] : 0;
        match = defined_event_find(search, request, core_type, recipe, &culprit);
        /* What needs no counter of a core is the same on all of them. */
        if (match.kind == NAME_COUNTER && !recipe->core_type)
            return match;
        if (match.kind == NAME_COUNTER && !add_kind(search->arena, &parts, recipe))
            return name_unavailable(NULL);
    } while (++kind < pmu->core_type_count);
    if (parts.first) {
        *recipe = *parts.first;
        return name_found();
    }
    if (culprit && match.kind == NAME_UNKNOWN)
        match.problem = explain_unknown(search->arena, culprit, match.problem);
    if (culprit && match.problem)
        match.problem = arena_printf(search->arena, "%s: %s", culprit, match.problem);
    /* Among alternatives, a name that this CPU lacks is no mistake. */
    if (request->definition_count > 1 || request->definitions[0].cpus)
        match.kind = NAME_UNAVAILABLE;
    return match;
}

int event_names_find(const struct name_search *search, struct plan_event *event,
                     struct event_recipe *recipe)
{
    const struct event_request *request = settings_find_event(search->settings, event->name);
    struct name_match match = request && request->definition_count
                                  ? find_defined(search, request, recipe)
                                  : find_plain(search, event, recipe);
    event->source = match.kind == NAME_OTHER_COMPONENT ? SOURCE_COMPONENT : SOURCE_KERNEL;
    event->unknown = match.kind == NAME_UNKNOWN;
    if (match.kind == NAME_UNKNOWN || match.kind == NAME_UNAVAILABLE)
        plan_event_set_missing(event, match.problem);
    return match.code;
}
