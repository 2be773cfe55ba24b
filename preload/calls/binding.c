#include "preload/calls/binding.h"

#include <sys/auxv.h>

/* In a symbol's version index. Indexes up to VER_NDX_GLOBAL stand for no version. */
enum { VERSION_INDEX_MASK = 0x7fff };

#define AT_OFFSET(start, offset) ((const void *)((const char *)(start) + (offset)))

static const char *defined_version(const struct loaded *module, unsigned version)
{
    const Elf64_Verdef *entry = loaded_dynamic_pointer(module, DT_VERDEF);
    for (; entry; entry = entry->vd_next ? AT_OFFSET(entry, entry->vd_next) : NULL) {
        const Elf64_Verdaux *name = AT_OFFSET(entry, entry->vd_aux);
        if ((entry->vd_ndx & VERSION_INDEX_MASK) == version)
            return module->names + name->vda_name;
    }
    return NULL;
}

static const char *needed_version(const struct loaded *module, unsigned version)
{
    const Elf64_Verneed *file = loaded_dynamic_pointer(module, DT_VERNEED);
    for (; file; file = file->vn_next ? AT_OFFSET(file, file->vn_next) : NULL) {
        const Elf64_Vernaux *entry = AT_OFFSET(file, file->vn_aux);
        for (size_t i = 0; i < file->vn_cnt; i++, entry = AT_OFFSET(entry, entry->vna_next)) {
            if ((entry->vna_other & VERSION_INDEX_MASK) == version)
                return module->names + entry->vna_name;
        }
    }
    return NULL;
}

/* NULL if the symbol has none. */
static const char *version_of(const struct loaded *module, size_t index)
{
    unsigned version = module->versions ? module->versions[index] & VERSION_INDEX_MASK : 0;
    if (version <= VER_NDX_GLOBAL)
        return NULL;
    const char *name = needed_version(module, version);
    return name ? name : defined_version(module, version);
}

/* In a GNU hash table the symbols of a bucket are adjacent, and a hash's low bit marks the last. */
static bool is_last_of_bucket(const struct loaded *module, size_t index)
{
    const uint32_t *table = module->gnu_hash;
    return !table || table[4 + (size_t)table[2] * 2 + table[0] + index - table[1]] & 1;
}

/* A module's definitions of one name. */
struct definitions {
    size_t count;
    size_t fitting; /* the index of one that the reference accepts, or 0 */
};

static struct definitions find_definitions(const struct loaded *module,
                                           const struct reference *reference)
{
    struct loaded any_version = *module;
    any_version.versions = NULL;
    struct definitions found = {0};
    size_t index = loaded_symbol_index(&any_version, reference->name);
    const char *wanted = index ? version_of(reference->module, reference->index) : NULL;
    for (; index; index = is_last_of_bucket(module, index) ? 0 : index + 1) {
        if (strcmp(module->names + module->symbols[index].st_name, reference->name) != 0)
            continue;
        const char *version = version_of(module, index);
        if (!wanted || !version || strcmp(version, wanted) == 0)
            found.fitting = index;
        found.count++;
    }
    /* Which of several versions a reference without one gets is the loader's business. */
    if (!wanted && found.count > 1)
        found.fitting = 0;
    return found;
}

static void *function_at(const struct loaded *module, size_t index)
{
    unsigned type = ELF64_ST_TYPE(module->symbols[index].st_info);
    return type == STT_FUNC || type == STT_GNU_IFUNC ? loaded_symbol_address(module, index) : NULL;
}

struct search {
    const struct reference *reference;
    const void *address;
    size_t global_count;
    size_t position;
    size_t definers;
    void *function;
};

static int check_owner(struct dl_phdr_info *segments, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    if (!loaded_contains(segments, search->address))
        return 0;
    struct loaded module = loaded_from_segments(segments);
    size_t index = find_definitions(&module, search->reference).fitting;
    search->function = index ? function_at(&module, index) : NULL;
    return 1;
}

bool binding_is_function(const struct reference *reference, const void *address)
{
    struct search search = {reference, .address = address};
    dl_iterate_phdr(check_owner, &search);
    return address && search.function == address;
}

/* Such a module is in the importer's scope, and stays loaded for as long as the importer. */
static bool is_own_or_needed(const struct loaded *importer, const struct loaded *module)
{
    uintptr_t soname = loaded_dynamic_value(module, DT_SONAME);
    for (const Elf64_Dyn *entry = importer->dynamic; soname && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED &&
            strcmp(importer->names + entry->d_un.d_val, module->names + soname) == 0)
            return true;
    }
    return importer->dynamic == module->dynamic;
}

bool binding_is_vdso(const struct dl_phdr_info *segments)
{
    return loaded_contains(segments, (const void *)getauxval(AT_SYSINFO_EHDR));
}

static int check_definer(struct dl_phdr_info *segments, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    bool is_global = search->position++ < search->global_count;
    struct loaded module = loaded_from_segments(segments);
    struct definitions found = find_definitions(&module, search->reference);
    if (!found.count || binding_is_vdso(segments))
        return 0;
    bool is_certain = !search->definers++ && found.fitting &&
                      (is_global || is_own_or_needed(search->reference->module, &module));
    search->function = is_certain ? function_at(&module, found.fitting) : NULL;
    return is_global || !is_certain;
}

void *binding_foresee(const struct reference *reference, size_t global_count)
{
    struct search search = {reference, .global_count = global_count};
    dl_iterate_phdr(check_definer, &search);
    return search.function;
}
