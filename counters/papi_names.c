#include "counters/papi_names.h"

#include "base/spelling.h"
#include "base/text.h"
#include "counters/papi_library.h"

/* libpfm4's argument for perf_event. Its header would define the kernel's types a second time. */
struct pfm_perf_encoding {
    struct perf_event_attr *attr;
    char **description;
    size_t size;
    int index, cpu, flags, padding;
};

/* Beside libpfm4's own results, which are 0 or less. */
enum { COUNTS_ELSEWHERE = 1 };

static int encode(const char *name, int default_levels, struct counter_spec *spec)
{
    /* libpfm4 may know a longer attr than our kernel headers do. */
    union {
        struct perf_event_attr attr;
        char room[256];
    } encoded = {.room = ""};
    struct pfm_perf_encoding encoding = {
        .attr = &encoded.attr, .size = sizeof(encoding), .cpu = -1};
    int result =
        papi.pfm_get_os_event_encoding(name, default_levels, PFM_OS_PERF_EVENT_EXT, &encoding);
    *spec = counter_spec_from(&encoded.attr);
    /* To libpfm4, turning off one mode leaves the other off too, which would count nothing. */
    bool no_user = strstr(name, ":u=0");
    bool no_kernel = strstr(name, ":k=0");
    if (no_user != no_kernel && spec->exclude_user && spec->exclude_kernel) {
        spec->exclude_user = no_user;
        spec->exclude_kernel = no_kernel;
    }
    bool elsewhere = encoding.cpu >= 0 || encoded.attr.exclude_host ||
                     (spec->exclude_user && spec->exclude_kernel);
    return result == PFM_SUCCESS && elsewhere ? COUNTS_ELSEWHERE : result;
}

static int add_term(const char *name, struct event_recipe *recipe)
{
    struct counter_spec *term = &recipe->terms[recipe->term_count++];
    struct counter_spec by_default_kernel;
    int result = encode(name, PFM_PLM3, term);
    /* If the default makes no difference, a modifier has chosen. */
    if (result == PFM_SUCCESS && encode(name, PFM_PLM0, &by_default_kernel) == PFM_SUCCESS)
        recipe->domain_given = term->exclude_kernel == by_default_kernel.exclude_kernel &&
                               term->exclude_user == by_default_kernel.exclude_user;
    return result;
}

/* Returns false for the rates per second, which no current CPU's presets use. */
static bool find_derivation(struct arena *arena, const PAPI_event_info_t *info,
                            const char **postfix)
{
    char buffer[sizeof(info->postfix)];
    struct text text = TEXT_IN(buffer);
    if (strcmp(info->derived, "DERIVED_POSTFIX") == 0 ||
        strcmp(info->derived, "DERIVED_INFIX") == 0) {
        text_add(&text, info->postfix);
    } else if (strcmp(info->derived, "DERIVED_CMPD") == 0) {
        text_add(&text, "N0|");
    } else if (strcmp(info->derived, "DERIVED_SUB") == 0) {
        text_add(&text, "N0|");
        for (unsigned term = 1; term < info->count; term++) {
            text_add(&text, "N");
            text_add_unsigned(&text, term);
            text_add(&text, "|-|");
        }
    } else {
        return info->count == 1 || strcmp(info->derived, "DERIVED_ADD") == 0;
    }
    struct formula_error error;
    const struct formula *formula = formula_parse_postfix(arena, buffer, &error);
    *postfix = arena_strdup(arena, buffer);
    return *postfix && formula && formula_input_count(formula) <= info->count;
}

static const char *explain_cpu_problem(struct arena *arena)
{
    if (strstr(papi.cpu_problem, "paranoid"))
        return "PAPI turns itself off when perf_event_paranoid is above 2; "
               "run `sysctl kernel.perf_event_paranoid=2` as root";
    return arena_printf(arena,
                        "PAPI %d.%d does not know this CPU (%s); use a newer one, or a name that "
                        "`threadstat list` shows",
                        PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION),
                        papi.cpu_problem);
}

static struct name_match find_derived(struct arena *arena, const PAPI_event_info_t *info,
                                      struct event_recipe *recipe)
{
    if (papi.cpu_problem)
        return name_unavailable(explain_cpu_problem(arena));
    if (!info->count)
        return name_unavailable(
            "PAPI has no such preset for this CPU; `threadstat list` shows what can "
            "be counted");
    bool understood =
        info->count <= EVENT_MAX_TERMS && find_derivation(arena, info, &recipe->postfix);
    for (unsigned term = 0; term < info->count && understood; term++)
        understood = add_term(info->name[term], recipe) == PFM_SUCCESS;
    if (!understood)
        return name_unavailable(
            "PAPI defines it in a way that cannot be counted per thread; name its "
            "native events");
    return (struct name_match){NAME_COUNTER, (int)info->event_code, NULL};
}

/* Looks through the table, since lookup by name may fail for a preset that this CPU lacks. */
static bool find_preset(const char *name, PAPI_event_info_t *info)
{
    if (!spelling_starts_with(name, "PAPI_"))
        return false;
    for (int index = 0; index < PAPI_MAX_PRESET_EVENTS; index++) {
        if (papi.PAPI_event_code_to_name(PAPI_PRESET_MASK | index, info->symbol) == PAPI_OK &&
            spelling_same(info->symbol, name))
            return papi.PAPI_get_event_info(PAPI_PRESET_MASK | index, info) == PAPI_OK;
    }
    return false;
}

/*
 * PAPI 7.2 takes whatever starts with `PAPI_` for a preset, and writes out of bounds if it is none
 * or has a modifier. The rest of its search ignores letter case.
 */
static bool find_other_than_preset(struct arena *arena, const char *name, int *code)
{
    char *disguised = arena_strdup(arena, name);
    if (disguised && spelling_starts_with(name, "PAPI_"))
        disguised[0] = 'p';
    return disguised && papi.PAPI_event_name_to_code(disguised, code) == PAPI_OK;
}

static struct name_match explain_unknown(struct arena *arena, const char *name, int pfm_result)
{
    for (int i = 0; i < papi.PAPI_num_components(); i++) {
        const PAPI_component_info_t *component = papi.PAPI_get_component_info(i);
        if (component && component->disabled && papi_component_has_prefix(component, name))
            return name_unavailable(arena_printf(arena, "PAPI's %s component is off: %s",
                                                 component->name, component->disabled_reason));
    }
    struct name_match unknown = name_unknown(NULL);
    if (strstr(name, ":::"))
        unknown.problem = "no component of this PAPI has it; see `papi_component_avail`";
    else if (spelling_starts_with(name, "PAPI_") && strchr(name, ':'))
        unknown.problem = "a preset takes no modifiers: set `domain`, or name its native events";
    else if (pfm_result != PFM_ERR_NOTFOUND)
        unknown.problem = arena_printf(arena,
                                       "its masks or modifiers are wrong (%s); see "
                                       "`papi_native_avail`",
                                       papi.pfm_strerror(pfm_result));
    else if (papi.cpu_problem)
        unknown.problem = explain_cpu_problem(arena);
    return unknown;
}

struct name_match papi_names_find(struct arena *arena, const char *name,
                                  struct event_recipe *recipe)
{
    PAPI_event_info_t info;
    *recipe = (struct event_recipe){0};
    if (find_preset(name, &info))
        return find_derived(arena, &info, recipe);

    int code = 0;
    if (!find_other_than_preset(arena, name, &code) ||
        papi.PAPI_get_event_info(code, &info) != PAPI_OK)
        code = 0;
    else if (info.component_index != papi.cpu_component)
        return (struct name_match){NAME_OTHER_COMPONENT, code, NULL};
    else if (code & PAPI_PRESET_MASK) /* from PAPI_USER_EVENTS_FILE */
        return find_derived(arena, &info, recipe);

    int result = add_term(name, recipe);
    if (result == COUNTS_ELSEWHERE)
        return name_unavailable(
            "a thread is counted on every core, in the host's user or kernel mode; "
            "drop that modifier");
    if (result != PFM_SUCCESS)
        return explain_unknown(arena, name, result);
    return (struct name_match){NAME_COUNTER, code, NULL};
}

uint32_t papi_names_core_type(const char *cpu)
{
    /* Intel's name of an event that each core has, and Arm's. */
    static const char *const events[] = {"INST_RETIRED:ANY_P", "INST_RETIRED", NULL};
    for (const char *const *event = events; *event; event++) {
        char name[128];
        struct text text = TEXT_IN(name);
        TEXT_ADD(&text, cpu, "::", *event);
        struct counter_spec spec;
        if (encode(name, PFM_PLM3, &spec) == PFM_SUCCESS)
            return spec.type;
    }
    return 0;
}

void papi_names_visit(name_visitor *visit, void *context)
{
    PAPI_event_info_t info;
    for (int index = 0; index < PAPI_MAX_PRESET_EVENTS; index++) {
        if (papi.PAPI_get_event_info(PAPI_PRESET_MASK | index, &info) == PAPI_OK && info.symbol[0])
            visit(context, info.symbol, info.long_descr);
    }
    for (int i = 0; i < papi.PAPI_num_components(); i++) {
        const PAPI_component_info_t *component = papi.PAPI_get_component_info(i);
        if (!component || component->disabled)
            continue;
        int code = PAPI_NATIVE_MASK;
        for (int step = PAPI_ENUM_FIRST; papi.PAPI_enum_cmp_event(&code, step, i) == PAPI_OK;
             step = PAPI_ENUM_EVENTS) {
            if (papi.PAPI_get_event_info(code, &info) == PAPI_OK)
                visit(context, info.symbol, info.long_descr);
        }
    }
}
