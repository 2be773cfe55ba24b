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
/* For these four, `segments` is as dl_iterate_phdr gives it. */
struct loaded loaded_from_segments(const struct dl_phdr_info *segments);
bool loaded_contains(const struct dl_phdr_info *segments, const void *address);
/* Adds nothing if the module has none. */
void loaded_add_build_id(struct text *text, const struct dl_phdr_info *segments);
/* Opens or closes the pages that the loader makes read-only once it has bound the imports. */
bool loaded_unseal(const struct dl_phdr_info *segments, bool writable);

/* An entry of the dynamic section, or 0 or NULL. */
uintptr_t loaded_dynamic_value(const struct loaded *module, Elf64_Sxword tag);
const void *loaded_dynamic_pointer(const struct loaded *module, Elf64_Sxword tag);

/* The function that the module itself defines under this name, in its default version, or NULL. */
void *loaded_function(const struct loaded *module, const char *name);
/* The same in two steps. The index is 0 if there is no such symbol. */
size_t loaded_symbol_index(const struct loaded *module, const char *name);
void *loaded_symbol_address(const struct loaded *module, size_t index);

/* Gets the place to which the loader has bound each import, until it returns true. */
typedef bool import_visitor(void *context, const char *name, void **slot);
void loaded_visit_imports(const struct loaded *module, import_visitor *visit, void *context);

#endif
