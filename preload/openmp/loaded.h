/*
 * Looking into loaded modules without dlsym. That takes the loader's lock, which a thread holds
 * while a library's constructor runs a parallel region, and so while it waits for our caller.
 */
#ifndef THREADSTAT_LOADED_H
#define THREADSTAT_LOADED_H

#include <link.h>
#include <stdbool.h>

/* `module` comes from dl_iterate_phdr. */
bool loaded_contains(const struct dl_phdr_info *module, const void *address);
/* The function that the module itself defines under this name, or NULL. */
void *loaded_function(const struct dl_phdr_info *module, const char *name);

/* Gets what the loader has bound each import to, until it returns true. */
typedef bool import_visitor(void *context, const char *name, const void *target);
void loaded_visit_imports(const struct dl_phdr_info *module, import_visitor *visit, void *context);

#endif
