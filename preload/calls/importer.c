#include "preload/calls/importer.h"

#include "base/array.h"
#include "config/function_names.h"
#include "preload/calls/binding.h"
#include "preload/calls/imports.h"
#include "preload/calls/patterns.h"
#include "preload/state/run.h"
#include "preload/state/warnings.h"

#if defined(__x86_64__)
enum { CALL = R_X86_64_JUMP_SLOT, ADDRESS = R_X86_64_GLOB_DAT, POINTER = R_X86_64_64 };
enum { OWN_CONVENTION = 0 };
#else
enum { CALL = R_AARCH64_JUMP_SLOT, ADDRESS = R_AARCH64_GLOB_DAT, POINTER = R_AARCH64_ABS64 };
enum { OWN_CONVENTION = 0x80 }; /* STO_AARCH64_VARIANT_PCS */
#endif

/* One module, while its imports are redirected. */
struct importer {
    const struct dl_phdr_info *segments;
    struct loaded module;
    struct import_rules rules;
    bool is_mpi; /* the module is MPI itself */
    bool imports_mpi_init;
    bool is_unsealed;
};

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
    void *foreseen = binding_foresee(reference, importer->rules.global_count);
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
    bool is_mpi = importer->rules.has_mpi && function_mpi_name(name, c_name);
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
    if ((import.kind == IMPORT_CATCH || import.kind == IMPORT_LONGJMP) &&
        !importer->rules.has_mpi && !run.settings.functions.count)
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
        importer->imports_mpi_init = true;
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

bool importer_redirect(const struct dl_phdr_info *segments, struct import_rules rules)
{
    struct importer importer = {segments, loaded_from_segments(segments), .rules = rules};
    if (!importer.module.symbols)
        return false;
    importer.is_mpi = loaded_symbol_index(&importer.module, "PMPI_Init");
    redirect_table(&importer, DT_JMPREL, DT_PLTRELSZ);
    redirect_table(&importer, DT_RELA, DT_RELASZ);
    if (importer.is_unsealed)
        loaded_unseal(segments, false);
    return importer.imports_mpi_init;
}

/* Until then its call slots hold offsets into it, which may look like the program's addresses. */
bool importer_awaits_loader(const struct dl_phdr_info *segments, const struct dl_phdr_info *program)
{
    struct loaded module = loaded_from_segments(segments);
    const Elf64_Rela *first = loaded_dynamic_pointer(&module, DT_JMPREL);
    if (!module.base || !first || !loaded_dynamic_value(&module, DT_PLTRELSZ) ||
        ELF64_R_TYPE(first->r_info) != CALL)
        return false;
    const char *value = *(const char **)(module.base + first->r_offset);
    return value && loaded_contains(segments, value + module.base) &&
           !loaded_contains(program, value);
}
