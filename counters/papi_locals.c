#include "counters/papi_locals.h"

#include <dlfcn.h>
#include <string.h>

#include "base/system.h"
#include "counters/imports.h"

/* PAPI 7.0 to 7.2 take 104 bytes. */
enum { BLOCK_SIZE = 256, BLOCK_ALIGNMENT = 16 };

/* The loader's name for a thread-local variable. */
struct variable {
    size_t module;
    size_t offset;
};

static size_t papi_module;
static const void *first_values;
static size_t first_values_size;

static THREAD_LOCAL _Alignas(BLOCK_ALIGNMENT) char block[BLOCK_SIZE];
static THREAD_LOCAL bool block_is_ready;

extern void *ask_loader(const struct variable *variable) __asm__("__tls_get_addr");

static void *find_variable(const struct variable *variable)
{
    if (variable->module != papi_module)
        return ask_loader(variable);
    if (!block_is_ready)
        memcpy(block, first_values, first_values_size);
    block_is_ready = true;
    return block + variable->offset;
}

/*
 * A library that uses TLS descriptors, as all do on arm64, has no such import. The loader itself
 * gives so small a block of theirs a place that needs no allocation.
 */
bool papi_locals_install(void *library)
{
    static const struct redirection redirection = {"__tls_get_addr", find_variable, false};
    struct link_map *map = NULL;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0 ||
        dlinfo(library, RTLD_DI_TLS_MODID, &papi_module) != 0)
        return false;
    const Elf64_Phdr *segment = imports_find_segment(map, PT_TLS);
    if (!segment)
        return true;
    if (segment->p_memsz > BLOCK_SIZE || segment->p_align > BLOCK_ALIGNMENT)
        return false;
    first_values = (const void *)(map->l_addr + segment->p_vaddr);
    first_values_size = segment->p_filesz;
    return imports_redirect(library, &redirection, 1);
}
