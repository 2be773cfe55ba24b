/*
 * Where an import leads. dlsym cannot tell: it searches our scope and not the importer's,
 * allocates, and clears the program's `dlerror`. Call inside dl_iterate_phdr, so that no module
 * goes away.
 */
#ifndef THREADSTAT_BINDING_H
#define THREADSTAT_BINDING_H

#include "base/loaded.h"

/* One symbol of an importing module. */
struct reference {
    const struct dl_phdr_info *segments;
    const struct loaded *module;
    size_t index;
    const char *name;
};

/* Whether `address` is that of a function which the reference can mean. */
bool binding_is_function(const struct reference *reference, const void *address);

/*
 * The function to which the loader will bind a lazy import, or NULL if that is not certain. The
 * first `global_count` modules are known to be searched first, and in their order.
 */
void *binding_foresee(const struct reference *reference, size_t global_count);

/* The kernel's vDSO is in the loader's list, but in no scope. */
bool binding_is_vdso(const struct dl_phdr_info *segments);

#endif
