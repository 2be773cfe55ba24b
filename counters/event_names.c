#include "counters/event_names.h"

#include "base/spelling.h"
#include "config/columns.h"
#include "counters/machine.h"
#include "counters/papi_library.h"
#include "counters/papi_names.h"
#include "counters/perf_names.h"

void event_names_visit(name_visitor *visit, void *context)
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
    event_names_visit(offer_name, &spelling);
    for (size_t i = 0; i < OS_COLUMN_COUNT; i++)
        spelling_offer(&spelling, os_columns[i].name);
    bool only_masks_differ =
        spelling_starts_with(name, spelling.nearest) && name[strlen(spelling.nearest)] == ':';
    if (spelling.nearest[0] && !(problem && only_masks_differ))
        return arena_printf(arena, "no such event; did you mean %s?", spelling.nearest);
    return arena_printf(arena, "no such event; %s",
                        problem ? problem : "`threadstat list` shows what can be counted");
}

static struct papi_name ask_papi(const struct name_search *search, const char *name,
                                 struct event_recipe *recipe)
{
    const char *problem = papi_library_load(search->settings);
    return problem ? (struct papi_name){PAPI_NAME_UNAVAILABLE, 0, problem}
                   : papi_names_find(search->arena, name, recipe);
}

/* With `engine = papi`, one of perf's names goes to PAPI under its `perf::` twin. */
static int papi_code_for_perf_name(const struct name_search *search, const char *name)
{
    const char *twin = arena_printf(search->arena, PAPI_PERF_PREFIX "%s", name);
    struct event_recipe unwanted;
    return twin ? ask_papi(search, twin, &unwanted).code : 0;
}

/* Settles the name without PAPI where that changes no count. Returns whether it did. */
static bool find_without_papi(const struct name_search *search, struct plan_event *event,
                              struct event_recipe *recipe)
{
    const struct preset_equivalent *equivalent = perf_names_equivalent(event->name);
    bool surely_preset = equivalent || (event->group_name && !search->inspecting &&
                                        spelling_starts_with(event->name, "PAPI_"));
    if (surely_preset && machine_pmu()->error) {
        plan_event_set_missing(event, machine_explain_no_pmu(search->arena));
        return true;
    }
    /* PAPI's presets count on one kind of core only. */
    bool hybrid =
        equivalent && machine_pmu()->core_type_count && search->settings->engine != ENGINE_PAPI;
    if (equivalent && equivalent->on_every_cpu && (hybrid || !search->wants_papi_sets))
        return perf_names_find(equivalent->perf_name, recipe);
    return !search->wants_papi_sets && spelling_starts_with(event->name, PAPI_PERF_PREFIX) &&
           perf_names_find(event->name + strlen(PAPI_PERF_PREFIX), recipe);
}

int event_names_find(const struct name_search *search, struct plan_event *event,
                     struct event_recipe *recipe)
{
    event->source = SOURCE_KERNEL;
    if (perf_names_find(event->name, recipe))
        return search->settings->engine == ENGINE_PAPI
                   ? papi_code_for_perf_name(search, event->name)
                   : 0;
    if (find_without_papi(search, event, recipe))
        return 0;

    struct papi_name found = ask_papi(search, event->name, recipe);
    const struct preset_equivalent *equivalent = perf_names_equivalent(event->name);
    if (found.kind == PAPI_NAME_OTHER_COMPONENT) {
        event->source = SOURCE_COMPONENT;
    } else if (found.kind == PAPI_NAME_CPU) {
        return found.code;
    } else if (equivalent) {
        perf_names_find(equivalent->perf_name, recipe);
    } else if (found.kind == PAPI_NAME_UNKNOWN) {
        event->unknown = true;
        plan_event_set_missing(event, explain_unknown(search->arena, event->name, found.problem));
    } else {
        bool blame_pmu = spelling_starts_with(event->name, "PAPI_") && machine_pmu()->error;
        plan_event_set_missing(event,
                               blame_pmu ? machine_explain_no_pmu(search->arena) : found.problem);
    }
    return found.code;
}
