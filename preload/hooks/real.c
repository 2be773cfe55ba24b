#include "preload/hooks/real.h"

#include "base/loaded.h"

static void *first_definition(const struct link_map *from, const struct link_map *end,
                              const char *name)
{
    void *address = NULL;
    for (; from != end && !address; from = from->l_next)
        address = loaded_function(loaded_from_map(from), name);
    return address;
}

/*
 * The loader's list is in the order of its search. It is safe to walk without the lock as far as
 * libc, since the modules of a program's start are never unloaded.
 */
void *real_function_find(_Atomic(void *) *known, const char *name)
{
    const struct link_map *ours = _r_debug.r_map;
    while (ours && ours->l_ld != _DYNAMIC)
        ours = ours->l_next;
    void *address = ours ? first_definition(ours->l_next, NULL, name) : NULL;
    /* After a dlopen of the shim, libc comes before it. */
    return *known = address ? address : first_definition(_r_debug.r_map, ours, name);
}
