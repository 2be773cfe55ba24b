#include "base/loaded.h"

#include <string.h>
#include <sys/auxv.h>

#if defined(__x86_64__)
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT };
#else
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT };
#endif

/* In a symbol's version index: only programs that were linked to that old version get it. */
enum { OLD_VERSION_BIT = 0x8000 };

struct loaded loaded_from_segments(const struct dl_phdr_info *segments)
{
    struct loaded module = {segments->dlpi_addr, NULL};
    for (size_t i = 0; i < segments->dlpi_phnum; i++) {
        if (segments->dlpi_phdr[i].p_type == PT_DYNAMIC)
            module.dynamic = (const void *)(module.base + segments->dlpi_phdr[i].p_vaddr);
    }
    return module;
}

bool loaded_contains(const struct dl_phdr_info *segments, const void *address)
{
    for (size_t i = 0; i < segments->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &segments->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - segments->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static uintptr_t dynamic_value(struct loaded module, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = module.dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

static uintptr_t distance(uintptr_t a, uintptr_t b)
{
    return a > b ? a - b : b - a;
}

/* The loader adds the base to these in place, unless the section is read-only. */
static const void *dynamic_pointer(struct loaded module, Elf64_Sxword tag)
{
    uintptr_t value = dynamic_value(module, tag);
    uintptr_t near = (uintptr_t)module.dynamic;
    bool is_final = !value || distance(value, near) < distance(module.base + value, near);
    return (const void *)(is_final ? value : module.base + value);
}

/* The symbols, from `first` to before `end`, among which the name must be. */
struct span {
    size_t first;
    size_t end;
};

static struct span find_candidates(struct loaded module, const char *name)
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

static void *address_of(struct loaded module, const Elf64_Sym *symbol)
{
    uintptr_t address = module.base + symbol->st_value;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
        return (void *)address;
    return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
}

void *loaded_function(struct loaded module, const char *name)
{
    struct span span = find_candidates(module, name);
    if (span.first >= span.end)
        return NULL;
    const Elf64_Sym *symbols = dynamic_pointer(module, DT_SYMTAB);
    const char *names = dynamic_pointer(module, DT_STRTAB);
    const Elf64_Versym *versions = dynamic_pointer(module, DT_VERSYM);
    for (size_t i = span.first; symbols && names && i < span.end; i++) {
        if (symbols[i].st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbols[i].st_info) != STB_LOCAL &&
            !(versions && (versions[i] & OLD_VERSION_BIT)) &&
            strcmp(names + symbols[i].st_name, name) == 0)
            return address_of(module, &symbols[i]);
    }
    return NULL;
}

void loaded_visit_imports(struct loaded module, import_visitor *visit, void *context)
{
    /* Calls go through the PLT's table, or with -fno-plt through the ordinary one. */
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
                      (void **)(module.base + entries[i].r_offset)))
                return;
        }
    }
}
