#include "preload/counters/imports.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/loaded.h"

struct replacement {
    struct link_map *map;
    const char *name;
    void *function;
    bool done;
};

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

static bool replace_if_named(void *context, const char *name, void **slot)
{
    struct replacement *replacement = context;
    if (strcmp(name, replacement->name) == 0)
        replacement->done |= overwrite(replacement->map, slot, replacement->function);
    return false;
}

bool imports_replace(void *library, const char *name, void *replacement)
{
    struct replacement wanted = {.name = name, .function = replacement};
    if (dlinfo(library, RTLD_DI_LINKMAP, &wanted.map) != 0)
        return false;
    struct loaded module = loaded_from_map(wanted.map);
    loaded_visit_imports(&module, replace_if_named, &wanted);
    return wanted.done;
}
