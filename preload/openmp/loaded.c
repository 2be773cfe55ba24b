#include "preload/openmp/loaded.h"

#include <string.h>

#if defined(__x86_64__)
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT };
#else
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT };
#endif

bool loaded_contains(const struct dl_phdr_info *module, const void *address)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static uintptr_t dynamic_value(const struct dl_phdr_info *module, Elf64_Sxword tag)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const Elf64_Dyn *entry = (const void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
        }
    }
    return 0;
}

/* The loader adds the base to these in place, unless the section is read-only. */
static const void *dynamic_pointer(const struct dl_phdr_info *module, Elf64_Sxword tag)
{
    uintptr_t value = dynamic_value(module, tag);
    bool is_final = !value || loaded_contains(module, (const void *)value);
    return (const void *)(is_final ? value : module->dlpi_addr + value);
}

/* The symbols, from `first` to before `end`, among which the name must be. */
struct span {
    size_t first;
    size_t end;
};

static struct span find_candidates(const struct dl_phdr_info *module, const char *name)
{
    const uint32_t *table = dynamic_pointer(module, DT_GNU_HASH);
    if (!table) {
        table = dynamic_pointer(module, DT_HASH);
        return (struct span){0, table ? table[1] : 0};
    }
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    uint32_t bucket_count = table[0];
    uint32_t first_hashed = table[1];
    const uint32_t *buckets = table + 4 + (size_t)table[2] * 2;
    struct span span = {bucket_count ? buckets[hash % bucket_count] : 0, 0};
    if (!span.first)
        return span;
    /* The last of a bucket has the low bit of its hash set. */
    for (span.end = span.first; !(buckets[bucket_count + span.end++ - first_hashed] & 1);)
        ;
    return span;
}

void *loaded_function(const struct dl_phdr_info *module, const char *name)
{
    const Elf64_Sym *symbols = dynamic_pointer(module, DT_SYMTAB);
    const char *names = dynamic_pointer(module, DT_STRTAB);
    struct span span = find_candidates(module, name);
    for (size_t i = span.first; symbols && names && i < span.end; i++) {
        if (symbols[i].st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            strcmp(names + symbols[i].st_name, name) == 0)
            return (void *)(module->dlpi_addr + symbols[i].st_value);
    }
    return NULL;
}

void loaded_visit_imports(const struct dl_phdr_info *module, import_visitor *visit, void *context)
{
    static const Elf64_Sxword tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const Elf64_Sym *symbols = dynamic_pointer(module, DT_SYMTAB);
    const char *names = dynamic_pointer(module, DT_STRTAB);
    for (size_t table = 0; symbols && names && table < 2; table++) {
        const Elf64_Rela *entries = dynamic_pointer(module, tables[table][0]);
        size_t count = entries ? dynamic_value(module, tables[table][1]) / sizeof(*entries) : 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t type = ELF64_R_TYPE(entries[i].r_info);
            if ((type == CALL_SLOT || type == ADDRESS_SLOT) &&
                visit(context, names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name,
                      *(const void *const *)(module->dlpi_addr + entries[i].r_offset)))
                return;
        }
    }
}
