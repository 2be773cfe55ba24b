#include "counters/imports.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/loaded.h"

struct rewrite {
    const struct redirection *redirections;
    size_t count;
    uint32_t done; /* a bit for each */
};

const Elf64_Phdr *imports_find_segment(const struct link_map *map, uint32_t type)
{
    const Elf64_Ehdr *header = (const void *)map->l_addr;
    const Elf64_Phdr *segments = (const void *)(map->l_addr + header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++) {
        if (segments[i].p_type == type)
            return &segments[i];
    }
    return NULL;
}

/* The loader makes these pages read-only once it has bound the imports. */
static int protect_sealed_pages(const struct link_map *map, int protection)
{
    const Elf64_Phdr *sealed = imports_find_segment(map, PT_GNU_RELRO);
    if (!sealed)
        return 0;
    uintptr_t page_mask = ~(getauxval(AT_PAGESZ) - 1);
    uintptr_t start = (map->l_addr + sealed->p_vaddr) & page_mask;
    uintptr_t end = (map->l_addr + sealed->p_vaddr + sealed->p_memsz) & page_mask;
    return mprotect((void *)start, end - start, protection);
}

static bool redirect_if_named(void *context, const char *name, void **slot)
{
    struct rewrite *rewrite = context;
    for (size_t i = 0; i < rewrite->count; i++) {
        if (strcmp(name, rewrite->redirections[i].name) == 0) {
            *slot = rewrite->redirections[i].replacement;
            rewrite->done |= 1U << i;
        }
    }
    return false;
}

bool imports_redirect(void *library, const struct redirection *redirections, size_t count)
{
    struct link_map *map = NULL;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0 ||
        protect_sealed_pages(map, PROT_READ | PROT_WRITE) != 0)
        return false;
    struct loaded module = loaded_from_map(map);
    struct rewrite rewrite = {redirections, count, 0};
    loaded_visit_imports(&module, redirect_if_named, &rewrite);
    protect_sealed_pages(map, PROT_READ);
    for (size_t i = 0; i < count; i++) {
        if (redirections[i].essential && !(rewrite.done & 1U << i))
            return false;
    }
    return true;
}
