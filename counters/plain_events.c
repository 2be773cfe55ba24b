#include "counters/plain_events.h"

#include <errno.h>

#include "base/errors.h"
#include "base/spelling.h"
#include "config/scan.h"
#include "config/tracepoints.h"
#include "counters/cpu_names.h"
#include "counters/machine.h"
#include "counters/papi_library.h"
#include "counters/papi_names.h"
#include "counters/perf_names.h"
#include "counters/sysfs_pmus.h"

struct lookup {
    const struct name_search *search;
    struct arena *arena;
    struct core_choice core;
    struct event_recipe *recipe;
};

static struct name_match add_modifiers(struct name_match match, const char *modifiers,
                                       struct event_recipe *recipe)
{
    if (match.kind == NAME_COUNTER && !perf_names_add_modifiers(modifiers, recipe))
        return name_unknown(PERF_MODIFIER_ADVICE);
    return match;
}

/* Native events */

static struct name_match ask_papi(const struct lookup *lookup, const char *name)
{
    bool is_native = !strstr(name, "::") && !spelling_starts_with(name, "PAPI_");
    if (cpu_names_is_foreign(name))
        return name_unavailable("its prefix names another CPU than this one, or one that this PAPI "
                                "does not detect; `threadstat list` shows what can be counted");
    if (!is_native || (!lookup->core.type && !lookup->core.may_borrow))
        return papi_names_find(lookup->arena, name, lookup->recipe);

    struct cpu_name cpu = cpu_names_find(lookup->core.type);
    if (!cpu.table || (cpu.table != cpu.name && !lookup->core.may_borrow))
        return name_unknown(NULL);
    const char *full_name = arena_printf(lookup->arena, "%s::%s", cpu.table, name);
    return full_name ? papi_names_find(lookup->arena, full_name, lookup->recipe)
                     : name_unknown(NULL);
}

/* libpfm4 has modifiers of its own, and masks such as `:DP`, so it gets the whole name first. */
static struct name_match find_through_papi(const struct lookup *lookup, const char *name)
{
    const char *problem = papi_library_load(lookup->search->settings);
    if (problem)
        return name_unavailable(problem);
    struct name_match match = ask_papi(lookup, name);
    const char *colon = strrchr(name, ':');
    if (match.kind != NAME_UNKNOWN || !colon || spelling_starts_with(name, "PAPI_"))
        return match;
    const char *bare = arena_strndup(lookup->arena, name, (size_t)(colon - name));
    if (bare && colon[1] && !colon[1 + strspn(colon + 1, PERF_MODIFIERS)] &&
        ask_papi(lookup, bare).kind == NAME_COUNTER)
        return add_modifiers(name_found(), colon, lookup->recipe);
    return match;
}

/* `pmu/term,term=value/` */

static bool is_for_sampling(const char *term)
{
    static const char *const terms[] = {"name",      "period",      "freq",       "time",
                                        "percore",   "metric-id",   "call-graph", "stack-size",
                                        "max-stack", "branch_type", NULL};
    for (const char *const *known = terms; *known; known++) {
        if (strcmp(term, *known) == 0)
            return true;
    }
    return false;
}

static struct name_match set_field(const struct lookup *lookup, const struct sysfs_pmu *pmu,
                                   const char *field, const char *text)
{
    uint64_t value = 1;
    if (text && (!scan_number(&text, &value) || *text))
        return name_unknown(arena_printf(lookup->arena, "'%s' needs a number", field));
    int error = sysfs_pmu_set_field(pmu, field, value, &lookup->recipe->terms[0]);
    if (error == -ERANGE)
        return name_unknown(arena_printf(lookup->arena, "the value of '%s' is too large", field));
    if (error)
        return name_unknown(arena_printf(
            lookup->arena, "%s has no field or event '%s'; see " MACHINE_PMU_DIRECTORY "/%s",
            pmu->name, field, pmu->name));
    return name_found();
}

/* Cuts the next term off the text, and its value off the term. */
static char *next_term(char **terms, char **value)
{
    *value = strsep(terms, ",");
    return strsep(value, "=");
}

/* Returns NAME_UNKNOWN with no problem if the PMU has no event of this name. */
static struct name_match take_named_event(const struct lookup *lookup, const struct sysfs_pmu *pmu,
                                          const char *event)
{
    char buffer[PMU_EVENT_SIZE];
    if (!sysfs_pmu_read_event(pmu, event, "", buffer))
        return name_unknown(NULL);
    struct name_match match = name_found();
    for (char *terms = buffer, *value; terms && match.kind == NAME_COUNTER;) {
        const char *field = next_term(&terms, &value);
        match = set_field(lookup, pmu, field, value);
    }
    if (sysfs_pmu_read_event(pmu, event, ".scale", buffer))
        lookup->recipe->postfix = arena_printf(lookup->arena, "N0|%s|*|", buffer);
    return match;
}

/* A core's PMU also takes a raw code, a generic event or a native one between its slashes. */
static bool take_core_event(const struct lookup *lookup, const struct sysfs_pmu *pmu,
                            const char *event)
{
    struct event_recipe found;
    struct lookup inner = *lookup;
    inner.core.type = machine_core_kind(machine_pmu(), pmu->type) ? pmu->type : 0;
    inner.recipe = &found;
    if ((!perf_names_find(event, &found) &&
         find_through_papi(&inner, event).kind != NAME_COUNTER) ||
        found.term_count != 1 || !counter_spec_is_hardware(&found.terms[0]))
        return false;
    struct counter_spec *spec = &lookup->recipe->terms[0];
    spec->type = counter_spec_is_generic(&found.terms[0]) ? found.terms[0].type : pmu->type;
    spec->config |= found.terms[0].config;
    spec->config1 |= found.terms[0].config1;
    return true;
}

static struct name_match take_term(const struct lookup *lookup, const struct sysfs_pmu *pmu,
                                   const char *term, const char *value)
{
    if (!term[0] || is_for_sampling(term))
        return name_found();
    /* perf takes `event=NAME` for a named event too. */
    bool names_event = !value || (strcmp(term, "event") == 0 && !is_digit(value[0]));
    const char *event = value ? value : term;
    struct name_match match =
        names_event ? take_named_event(lookup, pmu, event) : name_unknown(NULL);
    if (match.kind == NAME_COUNTER || match.problem)
        return match;
    match = set_field(lookup, pmu, term, value);
    if (match.kind != NAME_COUNTER && names_event && pmu->is_core &&
        take_core_event(lookup, pmu, event))
        return name_found();
    return match;
}

static void start_on_pmu(const struct sysfs_pmu *pmu, struct event_recipe *recipe)
{
    *recipe = (struct event_recipe){.term_count = 1};
    recipe->terms[0].type = pmu->type;
    recipe->terms[0].not_cpu_pmu = !pmu->is_core && pmu->type >= PERF_TYPE_MAX;
    if (pmu->is_core && machine_core_kind(machine_pmu(), pmu->type))
        recipe->core_type = pmu->type;
}

static struct name_match take_terms(const struct lookup *lookup, const struct sysfs_pmu *pmu,
                                    char *terms)
{
    if (pmu->is_shared)
        return name_unavailable("it counts for a whole socket or device, not for a thread; use "
                                "`perf stat -a`, or a PAPI component that `threadstat list` shows");
    start_on_pmu(pmu, lookup->recipe);
    lookup->recipe->one_kind_of_core = lookup->recipe->core_type;
    struct name_match match = name_found();
    for (char *value; terms && match.kind == NAME_COUNTER;) {
        const char *term = next_term(&terms, &value);
        match = take_term(lookup, pmu, term, value);
    }
    return match;
}

static struct name_match explain_absent_pmu(const struct lookup *lookup, const char *name)
{
    bool is_core = spelling_starts_with(name, "cpu") || spelling_starts_with(name, "armv");
    if (is_core && machine_pmu()->error)
        return name_unavailable(machine_explain_no_pmu(lookup->arena));
    if (strcmp(name, "cpu") == 0 && sysfs_pmu_find("cpu_atom", &(struct sysfs_pmu){0}))
        return name_unavailable("this CPU has two kinds of core; write cpu_core/ or cpu_atom/");
    const char *problem = arena_printf(
        lookup->arena, "this machine has no PMU '%s'; see " MACHINE_PMU_DIRECTORY, name);
    return is_core ? name_unavailable(problem) : name_unknown(problem);
}

/* The other forms */

/* `text` follows `mem:`, and is `ADDRESS[/LENGTH][:ACCESS][:MODIFIERS]`. */
static struct name_match find_breakpoint(const char *text, struct event_recipe *recipe)
{
    enum { ON_READ = 1, ON_WRITE = 2, ON_EXECUTE = 4, USUAL_LENGTH = 4 };
    *recipe = (struct event_recipe){{{.type = PERF_TYPE_BREAKPOINT}}, .term_count = 1};
    struct counter_spec *spec = &recipe->terms[0];
    bool is_sound = scan_number(&text, &spec->config1);
    if (is_sound && *text == '/') {
        text++;
        is_sound = scan_number(&text, &spec->config2);
    }
    if (text[0] == ':' && strspn(text + 1, "rwx")) {
        for (text++; *text && strchr("rwx", *text); text++)
            spec->bp_type |= *text == 'r' ? ON_READ : *text == 'w' ? ON_WRITE : ON_EXECUTE;
    }
    if (!spec->bp_type)
        spec->bp_type = ON_READ | ON_WRITE;
#if defined(__x86_64__)
    /* There the kernel wants this length for code, although an instruction has any. */
    if (!spec->config2 && spec->bp_type == ON_EXECUTE)
        spec->config2 = sizeof(long);
#endif
    if (!spec->config2)
        spec->config2 = USUAL_LENGTH;
    if (!is_sound || (*text && *text != ':') || !perf_names_add_modifiers(text, recipe))
        return name_unknown("a breakpoint is mem:ADDRESS[/LENGTH][:rwx], such as mem:0x404028/8:w");
    return name_found();
}

/* An event of sysfs without its PMU, such as `slots` or `tsc`. */
static struct name_match find_named_event(const struct lookup *lookup, const char *name)
{
    size_t length = strcspn(name, ":");
    const char *event = arena_strndup(lookup->arena, name, length);
    struct sysfs_pmu pmu;
    if (!event || !(lookup->core.type ? sysfs_pmu_find_core(lookup->core.type, &pmu)
                                      : sysfs_pmu_find_with_event(event, &pmu)))
        return name_unknown(NULL);
    start_on_pmu(&pmu, lookup->recipe);
    return add_modifiers(take_named_event(lookup, &pmu, event), name + length, lookup->recipe);
}

/* Tracepoints are in lower case. libpfm4 writes its names in capitals, and perf with a dot. */
static struct name_match explain_tracepoint(struct arena *arena, const char *name, int error)
{
    const char *colon = strchr(name, ':');
    if (!colon || colon[1] == ':' || name[strcspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ.")] ||
        !colon[1 + strspn(colon + 1, PERF_MODIFIERS)])
        return name_unknown(NULL);
    if (error == -ENOENT)
        return name_unknown("no tracepoint matches it either; see " TRACEFS_PATH "/events");
    if (error == -ENODEV)
        return name_unavailable("a tracepoint needs tracefs, which is not mounted; run `mount -t "
                                "tracefs nodev " TRACEFS_PATH "` as root");
    if (error == -EACCES || error == -EPERM)
        return name_unavailable(
            "a tracepoint needs tracefs, which this user may not read; run as "
            "root, or have root run `mount -o remount,gid=YOUR_GROUP,mode=750 " TRACEFS_PATH
            "` and `sysctl kernel.perf_event_paranoid=1`");
    const char *meaning = error_meaning(error);
    return name_unavailable(
        arena_printf(arena, "tracefs cannot be read: %s", meaning ? meaning : "?"));
}

static struct name_match find_without_terms(const struct lookup *lookup, const char *name)
{
    struct event_recipe *recipe = lookup->recipe;
    if (perf_names_find(name, recipe))
        return name_found();
    if (skip_prefix(name, "mem:") && is_digit(name[strlen("mem:")]))
        return find_breakpoint(name + strlen("mem:"), recipe);
    if (skip_prefix(name, "PAPI_") || strstr(name, "::"))
        return find_through_papi(lookup, name);

    uint64_t id = 0;
    int tracepoint_error = tracepoint_find(name, &id);
    if (!tracepoint_error) {
        *recipe =
            (struct event_recipe){{{.type = PERF_TYPE_TRACEPOINT, .config = id}}, .term_count = 1};
        const char *after_system = strchr(name, ':') + 1;
        return add_modifiers(name_found(), after_system + strcspn(after_system, ":"), recipe);
    }
    struct name_match as_perfs = perf_names_know_stem(name) ? name_unknown(PERF_MODIFIER_ADVICE)
                                                            : find_named_event(lookup, name);
    if (as_perfs.kind == NAME_COUNTER)
        return as_perfs;
    /* libpfm4 knows many of perf's names too, with modifiers of its own such as `:u=1`. */
    struct name_match match = find_through_papi(lookup, name);
    if (match.kind == NAME_COUNTER || match.kind == NAME_OTHER_COMPONENT)
        return match;
    if (as_perfs.problem)
        return as_perfs;
    struct name_match as_tracepoint = explain_tracepoint(lookup->arena, name, tracepoint_error);
    return as_tracepoint.problem ? as_tracepoint : match;
}

/* `slash` is the first of the two in `pmu/terms/modifiers` or `event/terms/modifiers`. */
static struct name_match find_with_terms(const struct lookup *lookup, const char *name,
                                         const char *slash)
{
    const char *closing = strchr(slash + 1, '/');
    if (!closing)
        return name_unknown("its terms need a closing '/', as in cpu/event=0xc0/");
    const char *stem = arena_strndup(lookup->arena, name, (size_t)(slash - name));
    char *terms = arena_strndup(lookup->arena, slash + 1, (size_t)(closing - slash - 1));
    if (!stem || !terms)
        return name_unavailable(NULL);
    struct sysfs_pmu pmu;
    if (sysfs_pmu_find(stem, &pmu))
        return add_modifiers(take_terms(lookup, &pmu, terms), closing + 1, lookup->recipe);

    struct name_match match = find_without_terms(lookup, stem);
    if (match.kind != NAME_COUNTER)
        return strchr(stem, ':') ? match : explain_absent_pmu(lookup, stem);
    const struct counter_spec *spec = &lookup->recipe->terms[0];
    bool has_fields = counter_spec_is_hardware(spec) && !counter_spec_is_generic(spec) &&
                      sysfs_pmu_find_core(lookup->core.type, &pmu);
    match.code = 0;
    for (char *value; terms && match.kind == NAME_COUNTER;) {
        const char *term = next_term(&terms, &value);
        if (term[0] && !is_for_sampling(term))
            match = has_fields
                        ? set_field(lookup, &pmu, term, value)
                        : name_unknown(arena_printf(lookup->arena, "it has no field '%s'", term));
    }
    return add_modifiers(match, closing + 1, lookup->recipe);
}

/* Intel's top-down events count only in a group that `slots` leads. */
static bool put_behind_slots(struct event_recipe *recipe)
{
    enum { SLOTS = 0x0400, FIRST_SHARE = 0x8000, LAST_SHARE = 0x8700, EVENT_BITS = 0xff };
    struct counter_spec spec = recipe->terms[0];
    bool is_share =
        spec.config >= FIRST_SHARE && spec.config <= LAST_SHARE && !(spec.config & EVENT_BITS);
    struct sysfs_pmu pmu;
    char terms[PMU_EVENT_SIZE];
    if (recipe->term_count != 1 || spec.type != PERF_TYPE_RAW ||
        (!is_share && spec.config != SLOTS) ||
        !(sysfs_pmu_find("cpu", &pmu) || sysfs_pmu_find("cpu_core", &pmu)) ||
        !sysfs_pmu_read_event(&pmu, "slots", "", terms))
        return false;
    recipe->terms[0].config = SLOTS;
    recipe->terms[0].leads_group = true;
    if (is_share) {
        recipe->terms[recipe->term_count++] = spec;
        recipe->postfix = "N1|";
    }
    return true;
}

/* Returns false if the recipe is for another kind of core than this one. */
static bool bind_to_core(struct event_recipe *recipe, uint32_t core_type)
{
    for (size_t i = 0; i < recipe->term_count; i++) {
        struct counter_spec *spec = &recipe->terms[i];
        if (!counter_spec_is_hardware(spec))
            continue;
        if (!counter_spec_is_generic(spec) && spec->type != core_type)
            return false;
        if (recipe->core_type && recipe->core_type != core_type)
            return false;
        recipe->core_type = core_type;
    }
    return true;
}

struct name_match plain_event_find(const struct name_search *search, const char *name,
                                   struct core_choice core, struct event_recipe *recipe)
{
    struct lookup lookup = {search, search->arena, core, recipe};
    /* The first slash of `mem:0x10/8` is not that of terms, and PAPI's names may hold paths. */
    const char *slash = strstr(name, ":::") ? NULL : strchr(name, '/');
    if (slash && is_digit(slash[1]))
        slash = strchr(slash + 1, '/');
    struct name_match match =
        slash ? find_with_terms(&lookup, name, slash) : find_without_terms(&lookup, name);
    if (match.kind != NAME_COUNTER)
        return match;
    if (core.type && !bind_to_core(recipe, core.type))
        return name_unavailable("it is an event of another kind of core");
    if (put_behind_slots(recipe))
        match.code = 0;
    const struct counter_spec *spec = &recipe->terms[0];
    if (strstr(name, "::") && counter_spec_is_hardware(spec) && !counter_spec_is_generic(spec))
        recipe->one_kind_of_core = machine_core_kind(machine_pmu(), spec->type);
    return match;
}
