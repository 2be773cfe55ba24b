#include "preload/counters/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static uintptr_t dynamic_value(const struct link_map *map, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

/* The loader relocates these in place, unless the dynamic section is read-only. */
static const void *dynamic_table(const struct link_map *map, Elf64_Sxword tag)
{
    uintptr_t address = dynamic_value(map, tag);
    return (const void *)(address < map->l_addr ? address + map->l_addr : address);
}

static bool is_sealed(const struct link_map *map, uintptr_t page, uintptr_t page_size)
{
    const Elf64_Ehdr *header = (const void *)map->l_addr;
    const Elf64_Phdr *segments = (const void *)(map->l_addr + header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++) {
        uintptr_t start = map->l_addr + segments[i].p_vaddr;
        if (segments[i].p_type == PT_GNU_RELRO && page + page_size > start &&
            page + page_size <= start + segments[i].p_memsz)
            return true;
    }
    return false;
}

static bool overwrite(const struct link_map *map, void **entry, void *replacement)
{
    uintptr_t page_size = getauxval(AT_PAGESZ);
    uintptr_t page = (uintptr_t)entry & ~(page_size - 1);
    bool sealed = is_sealed(map, page, page_size);
    if (sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    *entry = replacement;
    if (sealed)
        mprotect((void *)page, page_size, PROT_READ);
    return true;
}

bool imports_replace(void *library, const char *name, void *replacement)
{
    /* Calls go through the PLT's table, or with -fno-plt through the ordinary one. */
    static const Elf64_Sxword tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    struct link_map *map = NULL;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return false;
    const Elf64_Sym *symbols = dynamic_table(map, DT_SYMTAB);
    const char *strings = dynamic_table(map, DT_STRTAB);
    bool replaced = false;
    for (size_t table = 0; table < 2; table++) {
        const Elf64_Rela *relocations = dynamic_table(map, tables[table][0]);
        size_t count = dynamic_value(map, tables[table][1]) / sizeof(*relocations);
        for (size_t i = 0; i < count; i++) {
            size_t symbol = ELF64_R_SYM(relocations[i].r_info);
            if (symbol && strcmp(strings + symbols[symbol].st_name, name) == 0)
                replaced |=
                    overwrite(map, (void **)(map->l_addr + relocations[i].r_offset), replacement);
        }
    }
    return replaced;
}
