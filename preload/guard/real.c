#include "preload/guard/real.h"

#include "base/loaded.h"

/* The linker provides the bounds of a section. */
extern struct real_function first_function[] __asm__("__start_real_functions");
extern struct real_function end_of_functions[] __asm__("__stop_real_functions");

/* Returns whether all are known now. */
static bool search_modules(const struct link_map *from, const struct link_map *end)
{
    bool complete = false;
    for (; from != end && !complete; from = from->l_next) {
        struct loaded module = loaded_from_map(from);
        complete = true;
        for (struct real_function *wanted = first_function; wanted != end_of_functions; wanted++) {
            void *address = wanted->address ? NULL : loaded_function(&module, wanted->name);
            if (address)
                atomic_store_explicit(&wanted->address, address, memory_order_relaxed);
            complete &= wanted->address != NULL;
        }
    }
    return complete;
}

static const struct link_map *find_own_map(void)
{
    const struct link_map *ours = _r_debug.r_map;
    while (ours && ours->l_ld != _DYNAMIC)
        ours = ours->l_next;
    return ours;
}

const char *real_own_path(void)
{
    const struct link_map *ours = find_own_map();
    return ours ? ours->l_name : "";
}

/* As dlsym with RTLD_NEXT, in a quarter of its time: the loader's list is in order of search. */
void real_functions_find(void)
{
    static atomic_bool sought;
    if (sought)
        return;
    const struct link_map *ours = find_own_map();
    /* After a dlopen of the shim, libc comes before it. */
    if (!ours || !search_modules(ours->l_next, NULL))
        search_modules(_r_debug.r_map, ours);
    sought = true;
}
