#include "preload/calls/redirect.h"

#include <dlfcn.h>
#include <errno.h>

#include "config/function_names.h"
#include "preload/calls/binding.h"
#include "preload/calls/importer.h"
#include "preload/calls/patterns.h"
#include "preload/guard/workspace.h"
#include "preload/regions/counter_view.h"
#include "preload/regions/symbols.h"

#define OWN_FILE "/proc/thread-self/exe"

/* These change only inside dl_iterate_phdr, which lets one thread in at a time. */
static size_t first_count;  /* of the modules that the program began with */
static atomic_ullong loads; /* the loader's count at the latest look */
static bool has_mpi;
static atomic_bool has_static_mpi;
static atomic_bool imports_mpi_init;

static atomic_bool has_search_paths; /* some module has its own */
static atomic_bool has_deep_binding;
/* A look by one thread may come too early for another's dlopen, so that thread looks again. */
static atomic_bool any_has_opened;
static THREAD_LOCAL bool has_opened;

struct look;
typedef bool module_visitor(const struct dl_phdr_info *segments, const struct look *look);

/* One look at the modules that have come since the last. */
struct look {
    unsigned long long loads; /* as when no dlopen was half done */
    size_t first_new;
    module_visitor *visit;
    size_t position; /* of the module that is being visited */
    const struct dl_phdr_info *program;
    bool is_done;
    struct text *scratch;
};

/* The loader, the vDSO and the shim have no calls of the program's. */
static bool is_the_programs(const struct dl_phdr_info *segments)
{
    return !loaded_contains(segments, &first_count) && !binding_is_vdso(segments) &&
           !loaded_contains(segments, (const void *)_r_debug.r_brk);
}

static bool redirect_module(const struct dl_phdr_info *segments, const struct look *look)
{
    /* A library with deep binding searches its own libraries before the program's. */
    bool searches_first_modules = look->position < first_count || !has_deep_binding;
    struct import_rules rules = {searches_first_modules ? first_count : 0, has_mpi};
    if (is_the_programs(segments) && importer_redirect(segments, rules))
        imports_mpi_init = true;
    return false;
}

static bool note_definitions(const struct dl_phdr_info *segments, const struct look *look)
{
    (void)look;
    const char *name = segments->dlpi_name;
    if (is_the_programs(segments))
        patterns_note_definitions(name[0] ? name : OWN_FILE, name[0] ? name : process.program);
    return false;
}

static bool has_own_search_paths(const struct dl_phdr_info *segments, const struct look *look)
{
    (void)look;
    struct loaded module = loaded_from_segments(segments);
    return loaded_dynamic_value(&module, DT_RPATH) || loaded_dynamic_value(&module, DT_RUNPATH) ||
           (loaded_dynamic_value(&module, DT_FLAGS_1) & DF_1_NODEFLIB);
}

static bool awaits_loader(const struct dl_phdr_info *segments, const struct look *look)
{
    return importer_awaits_loader(segments, look->program);
}

static bool defines_mpi(const struct dl_phdr_info *segments, const struct look *look)
{
    (void)look;
    struct loaded module = loaded_from_segments(segments);
    return loaded_symbol_index(&module, "PMPI_Init") || loaded_symbol_index(&module, "MPI_Init");
}

static int visit_if_new(struct dl_phdr_info *segments, size_t size, void *context)
{
    (void)size;
    struct look *look = context;
    bool found = look->position >= look->first_new && look->visit(segments, look);
    look->position++;
    return found;
}

/* Stops at the first module for which `visit` returns true, and says whether there was one. */
static bool visit_new(module_visitor *visit, struct look *look)
{
    look->visit = visit;
    look->position = 0;
    return dl_iterate_phdr(visit_if_new, look);
}

static int count_module(struct dl_phdr_info *segments, size_t size, void *context)
{
    (void)size, (void)segments;
    ++*(size_t *)context;
    return 0;
}

/* The whole look happens in the first callback of an outer pass, which keeps the list as it is. */
static int look_at_all(struct dl_phdr_info *segments, size_t size, void *context)
{
    (void)size;
    struct look *look = context;
    look->is_done = segments->dlpi_adds == look->loads;
    if (!look->is_done || look->loads == loads)
        return 1;
    /* New modules are at the end of the list. To visit an old one again does no harm. */
    size_t count = 0;
    dl_iterate_phdr(count_module, &count);
    look->first_new = excess(count, look->loads - loads);
    look->program = segments;
    /* This very thread may be in a dlopen, if an interposer that the loader calls uses dlsym. */
    if (loads && visit_new(awaits_loader, look)) {
        any_has_opened = has_opened = true;
        return 1;
    }
    if (!loads)
        first_count = count;
    if (!has_mpi && visit_new(defines_mpi, look)) {
        has_mpi = true;
        look->first_new = 0;
    }
    has_search_paths = has_search_paths || visit_new(has_own_search_paths, look);
    visit_new(redirect_module, look);
    if (run.settings.functions.count)
        visit_new(note_definitions, look);
    patterns_write(look->scratch);
    /* Only now, or another thread could go on into a library that is not yet redirected. */
    loads = look->loads;
    return 1;
}

static void look_on_workspace(void *argument, struct text *scratch)
{
    struct look *look = argument;
    look->scratch = scratch;
    dl_iterate_phdr(look_at_all, look);
}

static int read_loads(struct dl_phdr_info *segments, size_t size, void *look)
{
    (void)size;
    ((struct look *)look)->loads = segments->dlpi_adds;
    return 1;
}

static void look_at_new_modules(void)
{
    int saved_errno = errno;
    bool own_work = own_work_begin_unlocked();
    for (struct look look = {0}; !look.is_done;) {
        /*
         * A module is listed before its imports are bound. dladdr takes the loader's lock, so it
         * waits for any dlopen that is under way. If another begins after that, we try again.
         */
        dl_iterate_phdr(read_loads, &look);
        dladdr(&first_count, &(Dl_info){0});
        struct lock_scope scope;
        state_lock_shared(&scope);
        if (!workspace_run(look_on_workspace, &look))
            look.is_done = true;
        state_unlock(&scope);
    }
    own_work_end_unlocked(own_work);
    errno = saved_errno;
}

void redirect_catch_up(void)
{
    if ((!has_opened && !any_has_opened) || !process_is_running() ||
        state_lock_held() != LOCK_NOT_HELD)
        return;
    any_has_opened = false;
    struct look look = {0};
    dl_iterate_phdr(read_loads, &look);
    /* With nothing new, this thread's dlopen may not have got that far yet. */
    if (look.loads == loads)
        return;
    has_opened = false;
    look_at_new_modules();
}

void redirect_after_dlopen(void)
{
    redirect_catch_up();
    has_opened = false;
}

bool redirect_is_behind(void)
{
    return any_has_opened;
}

bool redirect_before_dlopen(const char *file, int flags)
{
    redirect_catch_up();
    if (flags & RTLD_DEEPBIND)
        has_deep_binding = true;
    if (!file)
        return false;
    any_has_opened = has_opened = true;
    return !strchr(file, '$') && (strchr(file, '/') || !has_search_paths);
}

static bool is_mpi_init(void *unused, const char *name)
{
    (void)unused;
    char c_name[MPI_NAME_SIZE];
    return function_mpi_name(name, c_name) && strstr(c_name, "MPI_Init");
}

static void look_for_static_mpi(void *unused, struct text *scratch)
{
    (void)unused, (void)scratch;
    has_static_mpi = symbols_find_function(OWN_FILE, is_mpi_init, NULL);
}

void redirect_start(void)
{
    /* A rank may load its MPI later, as Python does. */
    bool is_rank = process.launch.rank >= 0;
    struct look look = {0};
    if (!run.settings.functions.count &&
        (!run.settings.mpi || (!is_rank && !visit_new(defines_mpi, &look))))
        return;
    dl_iterate_phdr(read_loads, &look);
    if (patterns_prepare())
        workspace_run(look_on_workspace, &look);
    if (is_rank && !has_mpi)
        workspace_run(look_for_static_mpi, NULL);
}

bool redirect_misses_mpi(void)
{
    return run.settings.mpi && (has_mpi || has_static_mpi) && !imports_mpi_init;
}
