#include "preload/calls/redirect.h"

#include <dlfcn.h>
#include <errno.h>

#include "base/array.h"
#include "config/function_names.h"
#include "preload/calls/binding.h"
#include "preload/calls/imports.h"
#include "preload/calls/patterns.h"
#include "preload/guard/workspace.h"
#include "preload/regions/counter_view.h"
#include "preload/regions/symbols.h"
#include "preload/state/warnings.h"

#if defined(__x86_64__)
enum { CALL = R_X86_64_JUMP_SLOT, ADDRESS = R_X86_64_GLOB_DAT, POINTER = R_X86_64_64 };
enum { OWN_CONVENTION = 0 };
#else
enum { CALL = R_AARCH64_JUMP_SLOT, ADDRESS = R_AARCH64_GLOB_DAT, POINTER = R_AARCH64_ABS64 };
enum { OWN_CONVENTION = 0x80 }; /* STO_AARCH64_VARIANT_PCS */
#endif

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

/* One pass over the modules. */
struct look {
    unsigned long long loads; /* as when no dlopen was half done */
    size_t first_new;
    size_t position;
    const struct dl_phdr_info *program;
    bool is_done;
    struct text *scratch;
};

/* One module, while its imports are redirected. */
struct importer {
    const struct dl_phdr_info *segments;
    struct loaded module;
    size_t global_count; /* see `binding_foresee` */
    bool is_mpi;
    bool is_unsealed;
};

static bool defines_mpi(const struct loaded *module)
{
    return loaded_symbol_index(module, "PMPI_Init") || loaded_symbol_index(module, "MPI_Init");
}

static enum import_kind kind_of(const char *name)
{
    static const struct {
        char name[20];
        enum import_kind kind;
    } watched[] = {{"dlopen", IMPORT_DLOPEN},          {"dlsym", IMPORT_DLSYM},
                   {"dlvsym", IMPORT_DLSYM},           {"dlclose", IMPORT_DLSYM},
                   {"longjmp", IMPORT_LONGJMP},        {"_longjmp", IMPORT_LONGJMP},
                   {"siglongjmp", IMPORT_LONGJMP},     {"__longjmp_chk", IMPORT_LONGJMP},
                   {"__cxa_begin_catch", IMPORT_CATCH}};
    for (size_t i = 0; i < ARRAY_LENGTH(watched); i++) {
        if (watched[i].name[0] == name[0] && strcmp(watched[i].name, name) == 0)
            return watched[i].kind;
    }
    return IMPORT_COUNTED;
}

/* Fills in where the slot leads. Returns false if that is no function. */
static bool find_target(const struct importer *importer, const struct reference *reference,
                        const Elf64_Rela *entry, struct import *import)
{
    void **slot = (void **)(importer->module.base + entry->r_offset);
    void *value = *slot;
    import->target = value;
    /*
     * Other slots may hold data. Or they hold the address that a program which is not PIE has given
     * to a function, and which leads through that program's own import.
     */
    if (ELF64_R_TYPE(entry->r_info) != CALL)
        return binding_is_function(reference, value);
    if (!loaded_contains(importer->segments, value) || binding_is_function(reference, value))
        return value;
    void *foreseen = binding_foresee(reference, importer->global_count);
    if (foreseen) {
        import->target = foreseen;
        return true;
    }
    import->lazy_slot = slot;
    import->is_unbound = true;
    return import->kind == IMPORT_COUNTED;
}

static bool is_writable(const struct dl_phdr_info *segments, uintptr_t offset)
{
    for (size_t i = 0; i < segments->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &segments->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz)
            return (segment->p_flags & PF_W) && offset % sizeof(void *) == 0;
    }
    return false;
}

static bool replace(struct importer *importer, void **slot, const struct import *import)
{
    void *stub =
        import->function || import->kind != IMPORT_COUNTED ? imports_find_stub(import) : NULL;
    if (stub && !importer->is_unsealed)
        importer->is_unsealed = loaded_unseal(importer->segments, true);
    if (!stub || !importer->is_unsealed) {
        warnings_note(stub ? "calls from a module whose imports cannot be changed are not counted"
                           : "calls to functions past the first 8192 are not counted");
        return false;
    }
    __atomic_store_n(slot, stub, __ATOMIC_RELEASE);
    return true;
}

static void redirect_entry(struct importer *importer, const Elf64_Rela *entry)
{
    size_t index = ELF64_R_SYM(entry->r_info);
    const Elf64_Sym *symbol = &importer->module.symbols[index];
    const char *name = importer->module.names + symbol->st_name;
    void **slot = (void **)(importer->module.base + entry->r_offset);
    char c_name[MPI_NAME_SIZE];
    bool is_mpi = has_mpi && function_mpi_name(name, c_name);
    /* MPI's calls to itself are within the program's calls, or are made by its own threads. */
    if (is_mpi && importer->is_mpi)
        return;
    bool is_named = patterns_match(name) || (is_mpi && patterns_match(c_name));
    struct import import = {.kind = kind_of(name)};
    bool is_counted = is_named || (is_mpi && run.settings.mpi);
    if (is_counted && (function_refusal(name) || (symbol->st_other & OWN_CONVENTION))) {
        patterns_note_import(name, false);
        is_counted = false;
    }
    /* A rank that has no MPI, or none yet, has no call that a jump could leave. */
    if ((import.kind == IMPORT_CATCH || import.kind == IMPORT_LONGJMP) && !has_mpi &&
        !run.settings.functions.count)
        return;
    const struct reference reference = {importer->segments, &importer->module, index, name};
    if ((!is_counted && import.kind == IMPORT_COUNTED) ||
        !is_writable(importer->segments, entry->r_offset) || trampoline_is_stub(*slot) ||
        !find_target(importer, &reference, entry, &import))
        return;
    if (is_counted)
        import.function = imports_find_function(is_mpi ? c_name : name, is_mpi && run.settings.mpi);
    if (import.function && is_named)
        import.function->is_region = true;
    if (!replace(importer, slot, &import) || !is_counted)
        return;
    patterns_note_import(name, true);
    if (is_mpi)
        patterns_note_import(c_name, true);
    if (is_mpi && strstr(c_name, "MPI_Init"))
        imports_mpi_init = true;
}

/*
 * A module without a PLT calls through the slots that hold functions' addresses. So pointers in
 * data are changed too, and stay equal to those.
 */
static void redirect_table(struct importer *importer, Elf64_Sxword start_tag, Elf64_Sxword size_tag)
{
    const Elf64_Rela *entries = loaded_dynamic_pointer(&importer->module, start_tag);
    size_t count = loaded_dynamic_value(&importer->module, size_tag) / sizeof(*entries);
    /* The first are many, and name no symbol. */
    size_t first = start_tag == DT_RELA ? loaded_dynamic_value(&importer->module, DT_RELACOUNT) : 0;
    for (size_t i = first; entries && i < count; i++) {
        uint64_t type = ELF64_R_TYPE(entries[i].r_info);
        if ((type == CALL || type == ADDRESS || type == POINTER) && !entries[i].r_addend)
            redirect_entry(importer, &entries[i]);
    }
}

/* The loader, the vDSO and the shim have no calls of the program's. */
static bool is_the_programs(const struct dl_phdr_info *segments)
{
    return !loaded_contains(segments, &first_count) && !binding_is_vdso(segments) &&
           !loaded_contains(segments, (const void *)_r_debug.r_brk);
}

static int redirect_module(struct dl_phdr_info *segments, size_t size, void *context)
{
    (void)size;
    struct look *look = context;
    size_t position = look->position++;
    if (position < look->first_new || !is_the_programs(segments))
        return 0;
    struct importer importer = {segments, .module = loaded_from_segments(segments)};
    if (!importer.module.symbols)
        return 0;
    importer.global_count = position < first_count || !has_deep_binding ? first_count : 0;
    importer.is_mpi = loaded_symbol_index(&importer.module, "PMPI_Init");
    redirect_table(&importer, DT_JMPREL, DT_PLTRELSZ);
    redirect_table(&importer, DT_RELA, DT_RELASZ);
    if (importer.is_unsealed)
        loaded_unseal(segments, false);
    return 0;
}

static int look_for_definitions(struct dl_phdr_info *segments, size_t size, void *context)
{
    (void)size;
    struct look *look = context;
    if (look->position++ >= look->first_new && is_the_programs(segments))
        patterns_note_definitions(segments->dlpi_name[0] ? segments->dlpi_name : OWN_FILE,
                                  segments->dlpi_name[0] ? segments->dlpi_name : process.program);
    return 0;
}

static int look_for_search_paths(struct dl_phdr_info *segments, size_t size, void *context)
{
    (void)size;
    struct look *look = context;
    if (look->position++ < look->first_new)
        return 0;
    struct loaded module = loaded_from_segments(segments);
    return loaded_dynamic_value(&module, DT_RPATH) || loaded_dynamic_value(&module, DT_RUNPATH) ||
           (loaded_dynamic_value(&module, DT_FLAGS_1) & DF_1_NODEFLIB);
}

/*
 * Our own thread may be in the middle of a dlopen, if an interposer that the loader calls uses
 * dlsym. Until the loader has bound a module, its call slots hold offsets into it, and not
 * addresses.
 */
static int look_for_unbound(struct dl_phdr_info *segments, size_t size, void *context)
{
    (void)size;
    struct look *look = context;
    if (look->position++ < look->first_new || !segments->dlpi_addr)
        return 0;
    struct loaded module = loaded_from_segments(segments);
    const Elf64_Rela *first = loaded_dynamic_pointer(&module, DT_JMPREL);
    if (!first || !loaded_dynamic_value(&module, DT_PLTRELSZ) ||
        ELF64_R_TYPE(first->r_info) != CALL)
        return 0;
    const char *value = *(const char **)(module.base + first->r_offset);
    return value && loaded_contains(segments, value + module.base) &&
           !loaded_contains(look->program, value);
}

static int count_module(struct dl_phdr_info *segments, size_t size, void *context)
{
    (void)size, (void)segments;
    ++*(size_t *)context;
    return 0;
}

static int look_for_mpi(struct dl_phdr_info *segments, size_t size, void *context)
{
    (void)size;
    struct look *look = context;
    if (look->position++ < look->first_new)
        return 0;
    struct loaded module = loaded_from_segments(segments);
    return defines_mpi(&module);
}

static int visit_new(int (*visit)(struct dl_phdr_info *, size_t, void *), struct look *look)
{
    look->position = 0;
    return dl_iterate_phdr(visit, look);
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
    if (loads && visit_new(look_for_unbound, look)) {
        any_has_opened = has_opened = true;
        return 1;
    }
    if (!loads)
        first_count = count;
    loads = look->loads;
    if (!has_mpi && visit_new(look_for_mpi, look)) {
        has_mpi = true;
        look->first_new = 0;
    }
    has_search_paths = has_search_paths || visit_new(look_for_search_paths, look);
    visit_new(redirect_module, look);
    if (run.settings.functions.count)
        visit_new(look_for_definitions, look);
    patterns_write(look->scratch);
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
        (!run.settings.mpi || (!is_rank && !visit_new(look_for_mpi, &look))))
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
