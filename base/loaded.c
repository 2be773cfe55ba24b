#include "base/loaded.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/system_call.h"

#if defined(__x86_64__)
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT };
#else
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT };
#endif

/* In a symbol's version index: only programs that were linked to that old version get it. */
enum { OLD_VERSION_BIT = 0x8000 };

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

static size_t padded(size_t size, const Elf64_Phdr *notes)
{
    size_t mask = notes->p_align == 8 ? 7 : 3;
    return (size + mask) & ~mask;
}

static void add_build_id_among(struct text *text, const char *start, const Elf64_Phdr *notes)
{
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes->p_memsz && !text->length;) {
        const Elf64_Nhdr *note = (const void *)(start + at);
        size_t content = padded(at + sizeof(*note) + note->n_namesz, notes);
        if (content + note->n_descsz <= notes->p_memsz && note->n_type == NT_GNU_BUILD_ID &&
            note->n_namesz == sizeof(ELF_NOTE_GNU) &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
            text_add_hex_bytes(text, start + content, note->n_descsz);
        at = padded(content + note->n_descsz, notes);
    }
}

void loaded_add_build_id(struct text *text, const struct dl_phdr_info *segments)
{
    for (size_t i = 0; i < segments->dlpi_phnum; i++) {
        const Elf64_Phdr *notes = &segments->dlpi_phdr[i];
        const char *start = (const char *)(segments->dlpi_addr + notes->p_vaddr);
        if (notes->p_type == PT_NOTE && loaded_contains(segments, start) &&
            loaded_contains(segments, start + notes->p_memsz - 1))
            add_build_id_among(text, start, notes);
    }
}

uintptr_t loaded_dynamic_value(const struct loaded *module, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = module->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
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
const void *loaded_dynamic_pointer(const struct loaded *module, Elf64_Sxword tag)
{
    uintptr_t value = loaded_dynamic_value(module, tag);
    uintptr_t near = (uintptr_t)module->dynamic;
    bool is_final = !value || distance(value, near) < distance(module->base + value, near);
    return (const void *)(is_final ? value : module->base + value);
}

static struct loaded describe(uintptr_t base, const Elf64_Dyn *dynamic)
{
    const struct loaded bare = {.base = base, .dynamic = dynamic};
    return (struct loaded){base,
                           dynamic,
                           loaded_dynamic_pointer(&bare, DT_SYMTAB),
                           loaded_dynamic_pointer(&bare, DT_STRTAB),
                           loaded_dynamic_pointer(&bare, DT_VERSYM),
                           loaded_dynamic_pointer(&bare, DT_GNU_HASH),
                           loaded_dynamic_pointer(&bare, DT_HASH)};
}

struct loaded loaded_from_map(const struct link_map *map)
{
    return describe(map->l_addr, map->l_ld);
}

struct loaded loaded_from_segments(const struct dl_phdr_info *segments)
{
    const Elf64_Dyn *dynamic = NULL;
    for (size_t i = 0; i < segments->dlpi_phnum; i++) {
        if (segments->dlpi_phdr[i].p_type == PT_DYNAMIC)
            dynamic = (const void *)(segments->dlpi_addr + segments->dlpi_phdr[i].p_vaddr);
    }
    return describe(segments->dlpi_addr, dynamic);
}

static bool defines(const struct loaded *module, size_t index, const char *name)
{
    const Elf64_Sym *symbol = &module->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           !(module->versions && (module->versions[index] & OLD_VERSION_BIT)) &&
           strcmp(module->names + symbol->st_name, name) == 0;
}

/* These two return the symbol's index, or 0. */
static size_t search_gnu_table(const struct loaded *module, const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint32_t bucket_count = module->gnu_hash[0];
    uint32_t first_hashed = module->gnu_hash[1];
    const uint32_t *buckets = module->gnu_hash + 4 + (size_t)module->gnu_hash[2] * 2;
    for (size_t index = bucket_count ? buckets[hash % bucket_count] : 0; index;) {
        /* The low bit of a hash marks the last of its bucket. */
        uint32_t listed = buckets[bucket_count + index - first_hashed];
        if ((listed | 1) == (hash | 1) && defines(module, index, name))
            return index;
        index = listed & 1 ? 0 : index + 1;
    }
    return 0;
}

static size_t search_old_table(const struct loaded *module, const char *name)
{
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = module->old_hash[0];
    const uint32_t *buckets = module->old_hash + 2;
    size_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !defines(module, index, name))
        index = buckets[bucket_count + index];
    return index;
}

size_t loaded_symbol_index(const struct loaded *module, const char *name)
{
    if (module->gnu_hash)
        return search_gnu_table(module, name);
    return module->old_hash ? search_old_table(module, name) : 0;
}

void *loaded_symbol_address(const struct loaded *module, size_t index)
{
    const Elf64_Sym *symbol = &module->symbols[index];
    uintptr_t address = module->base + symbol->st_value;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
        return (void *)address;
    return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
}

void *loaded_function(const struct loaded *module, const char *name)
{
    size_t index = loaded_symbol_index(module, name);
    return index ? loaded_symbol_address(module, index) : NULL;
}

bool loaded_unseal(const struct dl_phdr_info *segments, bool writable)
{
    uintptr_t page_mask = ~(getauxval(AT_PAGESZ) - 1);
    for (size_t i = 0; i < segments->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &segments->dlpi_phdr[i];
        if (segment->p_type != PT_GNU_RELRO)
            continue;
        uintptr_t start = segments->dlpi_addr + segment->p_vaddr;
        uintptr_t end = (start + segment->p_memsz) & page_mask;
        start &= page_mask;
        return SYSTEM_CALL(SYS_mprotect, start, end - start,
                           writable ? PROT_READ | PROT_WRITE : PROT_READ) == 0;
    }
    return true;
}

void loaded_visit_imports(const struct loaded *module, import_visitor *visit, void *context)
{
    /* Calls go through the PLT's table, or with -fno-plt through the ordinary one. */
    static const Elf64_Sxword tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const Elf64_Sym *symbols = module->symbols;
    const char *names = module->names;
    for (size_t table = 0; symbols && names && table < 2; table++) {
        const Elf64_Rela *entries = loaded_dynamic_pointer(module, tables[table][0]);
        size_t count =
            entries ? loaded_dynamic_value(module, tables[table][1]) / sizeof(*entries) : 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t type = ELF64_R_TYPE(entries[i].r_info);
            if ((type == CALL_SLOT || type == ADDRESS_SLOT) &&
                visit(context, names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name,
                      (void **)(module->base + entries[i].r_offset)))
                return;
        }
    }
}
