/*
 * Looking into loaded modules without dlsym, which takes the loader's lock, may allocate, and
 * clears the program's `dlerror`. Async-signal-safe.
 */
#ifndef THREADSTAT_LOADED_H
#define THREADSTAT_LOADED_H

#include <link.h>
#include <stdbool.h>

#include "base/text.h"

/* In hex, with its NUL. A longer one is cut. */
enum { BUILD_ID_SIZE = 129 };

/* A module's dynamic section, and its tables. What it lacks is NULL. */
struct loaded {
    uintptr_t base;
    const Elf64_Dyn *dynamic;
    const Elf64_Sym *symbols;
    const char *names;
    const Elf64_Versym *versions;
    const uint32_t *gnu_hash;
    const uint32_t *old_hash;
};

struct loaded loaded_from_map(const struct link_map *map);
/* For these three, `segments` is as dl_iterate_phdr gives it. */
struct loaded loaded_from_segments(const struct dl_phdr_info *segments);
bool loaded_contains(const struct dl_phdr_info *segments, const void *address);
/* Adds nothing if the module has none. */
void loaded_add_build_id(struct text *text, const struct dl_phdr_info *segments);

/* The function that the module itself defines under this name, in its default version, or NULL. */
void *loaded_function(const struct loaded *module, const char *name);

/* Gets the place to which the loader has bound each import, until it returns true. */
typedef bool import_visitor(void *context, const char *name, void **slot);
void loaded_visit_imports(const struct loaded *module, import_visitor *visit, void *context);

#endif
