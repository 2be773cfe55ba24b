#include "preload/openmp/gomp_runtime.h"

#include <dlfcn.h>
#include <errno.h>

#include "base/arena.h"
#include "base/loaded.h"
#include "preload/guard/real.h"
#include "preload/lifecycle/start.h"
#include "preload/openmp/sites.h"
#include "preload/state/process.h"

enum { MOST_RUNTIMES = 32 };

struct survey {
    const void *caller_address;
    struct dl_phdr_info caller;
    struct dl_phdr_info runtimes[MOST_RUNTIMES];
    size_t runtime_count;
    struct dl_phdr_info other_tool; /* has entry points, but is no whole runtime */
    const struct dl_phdr_info *chosen;
};

struct known_runtime {
    struct gomp_runtime runtime;
    const struct known_runtime *next;
};

static _Atomic(const struct known_runtime *) known_runtimes;

/* dlsym is harmless here, since dlclose takes the loader's lock and clears `dlerror` anyway. */
static int real_dlclose(void *handle)
{
    static _Atomic(int (*)(void *)) next;
    if (!next)
        next = dlsym(RTLD_NEXT, "dlclose");
    return next(handle);
}

HOOK(int, dlclose, void *handle)
{
    int result = real_dlclose(handle);
    sites_unloads++;
    return result;
}

static void *function_of(const struct dl_phdr_info *segments, const char *name)
{
    struct loaded module = loaded_from_segments(segments);
    return loaded_function(&module, name);
}

static int survey_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct survey *survey = context;
    if (loaded_contains(module, (const void *)survey_module))
        return 0;
    struct dl_phdr_info copy = {.dlpi_addr = module->dlpi_addr,
                                .dlpi_name = module->dlpi_name,
                                .dlpi_phdr = module->dlpi_phdr,
                                .dlpi_phnum = module->dlpi_phnum};
    if (survey->caller_address && loaded_contains(module, survey->caller_address))
        survey->caller = copy;
    if (!function_of(module, "GOMP_barrier") && !function_of(module, "GOMP_parallel"))
        return 0;
    if (!function_of(module, "omp_get_thread_num"))
        survey->other_tool = copy;
    else if (survey->runtime_count < MOST_RUNTIMES)
        survey->runtimes[survey->runtime_count++] = copy;
    return 0;
}

static bool choose_owner(struct survey *survey, const void *address)
{
    for (size_t i = 0; i < survey->runtime_count && !survey->chosen; i++) {
        if (loaded_contains(&survey->runtimes[i], address))
            survey->chosen = &survey->runtimes[i];
    }
    return survey->chosen;
}

static bool choose_by_import(void *survey, const char *name, void **slot)
{
    return (strncmp(name, "omp_", 4) == 0 || strncmp(name, "GOMP_", 5) == 0) &&
           choose_owner(survey, *slot);
}

/* As the loader would bind an import now: in the global scope, and then in the caller's. */
static void choose_by_scope(struct survey *survey)
{
    if (choose_owner(survey, dlsym(RTLD_NEXT, "omp_get_thread_num")))
        return;
    void *(*open_library)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    void *handle = open_library(survey->caller.dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle) {
        choose_owner(survey, dlsym(handle, "omp_get_thread_num"));
        real_dlclose(handle);
    }
    dlerror();
}

static void choose(struct survey *survey)
{
    if (!survey->runtime_count) {
        survey->chosen = survey->other_tool.dlpi_phdr ? &survey->other_tool : NULL;
    } else if (survey->runtime_count == 1 || !survey->caller_address) {
        survey->chosen = &survey->runtimes[0];
    } else if (survey->caller.dlpi_phdr && !choose_owner(survey, survey->caller_address)) {
        /* The caller's other imports may have been bound when the global scope held less. */
        struct loaded caller = loaded_from_segments(&survey->caller);
        loaded_visit_imports(&caller, choose_by_import, survey);
        if (!survey->chosen)
            choose_by_scope(survey);
    }
}

static void *find_function(const struct survey *survey, const char *name)
{
    void *next = survey->other_tool.dlpi_phdr ? dlsym(RTLD_NEXT, name) : NULL;
    if (survey->other_tool.dlpi_phdr && !next)
        dlerror();
    return next ? next : function_of(survey->chosen, name);
}

/* With no lock, so that fork cannot find one held. Two threads may each add the same. */
static const struct gomp_runtime *remember(const struct gomp_runtime *runtime)
{
    for (const struct known_runtime *known = known_runtimes; known; known = known->next) {
#define SAME(name) &&known->runtime.name == runtime->name
        if (known->runtime.measured == runtime->measured GOMP_FUNCTIONS(SAME))
            return &known->runtime;
    }
    /* The program cannot go on without this, so the usual one needs no new memory. */
    static struct known_runtime first;
    static atomic_flag first_taken = ATOMIC_FLAG_INIT;
    struct known_runtime *known =
        atomic_flag_test_and_set(&first_taken) ? pages_map(sizeof(*known)) : &first;
    if (!known)
        return NULL;
    *known = (struct known_runtime){*runtime, known_runtimes};
    while (!atomic_compare_exchange_weak(&known_runtimes, &known->next, known))
        ;
    return &known->runtime;
}

const struct gomp_runtime *gomp_runtime_find(const void *caller)
{
    int saved_errno = errno;
    process_start();
    struct survey survey = {.caller_address = caller};
    dl_iterate_phdr(survey_module, &survey);
    choose(&survey);
    struct gomp_runtime runtime = {0};
    if (survey.chosen) {
#define FIND(name) runtime.name = find_function(&survey, "GOMP_" #name);
        GOMP_FUNCTIONS(FIND)
        runtime.count_threads = function_of(survey.chosen, "omp_get_num_threads");
        runtime.measured = run.settings.openmp && process.measured && runtime.count_threads &&
                           !survey.other_tool.dlpi_phdr &&
                           !function_of(survey.chosen, "__kmpc_fork_call");
    }
    errno = saved_errno;
    return survey.chosen ? remember(&runtime) : NULL;
}
