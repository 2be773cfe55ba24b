/*
 * Looking into loaded modules without dlsym, which takes the loader's lock, may allocate, and
 * clears the program's `dlerror`. Async-signal-safe.
 */
#ifndef THREADSTAT_LOADED_H
#define THREADSTAT_LOADED_H

#include <link.h>
#include <stdbool.h>

struct loaded {
    uintptr_t base;
    const Elf64_Dyn *dynamic; /* NULL if it has no such section */
};

static inline struct loaded loaded_from_map(const struct link_map *map)
{
    return (struct loaded){map->l_addr, map->l_ld};
}

/* For these two, `segments` comes from dl_iterate_phdr. */
struct loaded loaded_from_segments(const struct dl_phdr_info *segments);
bool loaded_contains(const struct dl_phdr_info *segments, const void *address);

/* The function that the module itself defines under this name, in its default version, or NULL. */
void *loaded_function(struct loaded module, const char *name);

/* Gets the place to which the loader has bound each import, until it returns true. */
typedef bool import_visitor(void *context, const char *name, void **slot);
void loaded_visit_imports(struct loaded module, import_visitor *visit, void *context);

#endif
