#include "counters/papi_library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>

#include "base/environment.h"
#include "base/spelling.h"
#include "base/system.h"
#include "base/text.h"
#include "config/columns.h"
#include "counters/imports.h"
#include "counters/papi_io.h"
#include "counters/papi_locals.h"
#include "counters/papi_memory.h"
#include "counters/perf_names.h"

/* Not the tid: PAPI remembers a thread for as long as its event set lives, and tids come back. */
static unsigned long thread_number(void)
{
    static atomic_ulong last;
    static THREAD_LOCAL unsigned long number;
    if (!number)
        number = ++last;
    return number;
}

static bool has_prefix(const char *event, const char *component)
{
    size_t length = strlen(component);
    return strncmp(event, component, length) == 0 && strncmp(event + length, ":::", 3) == 0;
}

bool papi_component_has_prefix(const PAPI_component_info_t *component, const char *event)
{
    return has_prefix(event, component->name) || has_prefix(event, component->short_name);
}

static bool is_named(const PAPI_component_info_t *component, const struct settings *settings)
{
    for (size_t i = 0; settings && i < settings->event_count; i++) {
        if (papi_component_has_prefix(component, settings->events[i].name))
            return true;
    }
    return !settings;
}

/* Whether it is one of the kernel's own events, which mean the same on every CPU. */
static bool is_generic(const char *name)
{
    const struct preset_equivalent *equivalent = perf_names_equivalent(name);
    if (equivalent)
        return equivalent->on_every_cpu;
    struct event_recipe unwanted;
    size_t prefix_length =
        spelling_starts_with(name, PAPI_PERF_PREFIX) ? strlen(PAPI_PERF_PREFIX) : 0;
    return os_column_find_optional(name) >= 0 || perf_names_find(name + prefix_length, &unwanted);
}

/* An uncore event needs no prefix, so any of libpfm4's names may be one. */
static bool may_need_uncore(const struct settings *settings)
{
    for (size_t i = 0; settings && i < settings->event_count; i++) {
        const char *name = settings->events[i].name;
        if (!settings->events[i].definition_count && !spelling_starts_with(name, "PAPI_") &&
            !is_generic(name))
            return true;
    }
    return !settings;
}

static bool user_has_set_tables(void)
{
    return environment_get(environ, "PAPI_CSV_EVENT_FILE") ||
           environment_get(environ, "PAPI_USER_EVENTS_FILE") ||
           environment_get(environ, "LIBPFM_FORCE_PMU");
}

/* How much of PAPI's knowledge the events need. Each step takes longer to start. */
enum need { NEED_GENERIC_EVENTS, NEED_NATIVE_EVENTS, NEED_PRESETS };

static enum need find_need(const struct settings *settings)
{
    if (!settings || user_has_set_tables())
        return NEED_PRESETS;
    for (size_t i = 0; i < settings->event_count; i++) {
        if (settings->events[i].definition_count || !is_generic(settings->events[i].name))
            return settings_use_presets(settings) ? NEED_PRESETS : NEED_NATIVE_EVENTS;
    }
    return NEED_GENERIC_EVENTS;
}

/* PAPI turns itself off unless libpfm4 has found a core's PMU, so the generic one poses as that. */
static pfm_err_t describe_as_core(pfm_pmu_t pmu, pfm_pmu_info_t *info)
{
    pfm_err_t result = papi.pfm_get_pmu_info(pmu, info);
    if (result == PFM_SUCCESS && pmu == PFM_PMU_PERF_EVENT) {
        info->type = PFM_PMU_TYPE_CORE;
        info->num_cntrs = GROUP_MAX_COUNTERS;
    }
    return result;
}

/* PAPI's libc has an `environ` of its own, so the program never sees these. */
static void set_environment(void *library, enum need need)
{
    /* A group may use the names of a related CPU, where libpfm4 does not know this one. */
    static char any_cpus_names[] = "LIBPFM_ENCODE_INACTIVE=1";
    /* libpfm4 would ask the CPU about each of 700 models, and a hypervisor traps every question. */
    static char only_generic[] = "LIBPFM_FORCE_PMU=perf";
    static char no_presets[] = "PAPI_CSV_EVENT_FILE=/dev/null";
    static struct arena arena;
    char ***environment = dlsym(library, "environ");
    if (!environment)
        return;
    size_t count = environment_count(*environment);
    char **entries = arena_alloc(&arena, (count + 3) * sizeof(*entries));
    if (!entries)
        return;
    for (size_t i = 0; i < count; i++)
        entries[i] = (*environment)[i];
    entries[count++] = need == NEED_GENERIC_EVENTS ? only_generic : any_cpus_names;
    if (need != NEED_PRESETS)
        entries[count] = no_presets;
    *environment = entries;
}

/* Some components start threads or open devices, even if none of their events is wanted. */
static void choose_components(const struct settings *settings)
{
    papi.cpu_component = -1;
    for (int i = 0; i < papi.PAPI_num_components(); i++) {
        const PAPI_component_info_t *component = papi.PAPI_get_component_info(i);
        if (!component)
            continue;
        if (strcmp(component->name, "perf_event") == 0)
            papi.cpu_component = i;
        else if (strcmp(component->name, "perf_event_uncore") == 0 ? !may_need_uncore(settings)
                                                                   : !is_named(component, settings))
            papi.PAPI_disable_component(i);
    }
}

/* The loader's reason for the first place is the telling one, unless there is no file there. */
static void *open_library(struct text *cause)
{
    static const char built_with[] = PAPI_DIRECTORY "/" PAPI_SONAME;
    void *library = dlmopen(LM_ID_NEWLM, built_with, RTLD_NOW);
    if (library)
        return library;
    const char *first_reason = dlerror();
    if (SYSTEM_CALL(SYS_faccessat, AT_FDCWD, built_with, F_OK) == 0)
        text_add(cause, first_reason);
    library = dlmopen(LM_ID_NEWLM, PAPI_SONAME, RTLD_NOW);
    const char *second_reason = library ? NULL : dlerror();
    if (second_reason && !cause->length)
        text_add(cause, second_reason);
    return library;
}

static const char *start(void *library, const struct settings *settings)
{
    if (!papi_functions_find(library))
        return "it lacks a function that threadstat needs";
    if (!papi_io_install(library) || !papi_memory_install(library))
        return "its calls of the C library cannot be redirected";
    papi.suits_threads = papi_locals_install(library);
    choose_components(settings);
    enum need need = find_need(settings);
    set_environment(library, need);
    papi.only_generic = need == NEED_GENERIC_EVENTS;
    if (papi.only_generic)
        imports_redirect(library,
                         &(struct redirection){"pfm_get_pmu_info", describe_as_core, false}, 1);

    int result = papi.PAPI_library_init(PAPI_VER_CURRENT);
    if (result != PAPI_VER_CURRENT || papi.PAPI_thread_init(thread_number) != PAPI_OK)
        return "it failed to start, or is not the version that threadstat was built with";
    const PAPI_component_info_t *cpu = papi.PAPI_get_component_info(papi.cpu_component);
    papi.cpu_problem = !cpu            ? "it has no perf_event component"
                       : cpu->disabled ? cpu->disabled_reason
                                       : NULL;
    /* PAPI skips this if it gives up early, and libpfm4 can still translate names then. */
    if (papi.cpu_problem)
        papi.pfm_initialize();
    papi_memory_shrink_sets();
    return NULL;
}

const char *papi_library_load(const struct settings *settings)
{
    static bool tried;
    static char problem[512];
    if (!tried) {
        tried = true;
        char loaders_reason[400];
        struct text text = TEXT_IN(loaders_reason);
        void *library = open_library(&text);
        const char *cause = library ? start(library, settings) : loaders_reason;
        dlerror();
        text = TEXT_IN(problem);
        if (cause)
            TEXT_ADD(&text, "PAPI cannot be loaded (", cause, "); install it, or use perf's names");
    }
    return problem[0] ? problem : NULL;
}

int papi_library_find_twin(const char *preset)
{
    const struct preset_equivalent *equivalent = perf_names_equivalent(preset);
    if (!papi.only_generic || papi.cpu_problem || !equivalent)
        return 0;
    char twin[64];
    struct text text = TEXT_IN(twin);
    TEXT_ADD(&text, PAPI_PERF_PREFIX, equivalent->perf_name);
    int code = 0;
    return papi.PAPI_event_name_to_code(twin, &code) == PAPI_OK ? code : 0;
}

int papi_library_register_thread(void)
{
    /* The namespace's libc did not start this thread, so its character tables are unset. */
    papi.uselocale(LC_GLOBAL_LOCALE);
    return papi.PAPI_register_thread();
}

bool papi_library_used_by_program(void)
{
    bool used = dlsym(RTLD_DEFAULT, "PAPI_library_init");
    dlerror();
    return used;
}
