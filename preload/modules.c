#include "preload/modules.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>

#include "base/system.h"
#include "preload/hooks/real.h"
#include "preload/record/file.h"

struct module {
    const struct module *next;
    const char *loader_name;
    const char *path;
};

static _Atomic(const struct module *) modules;

/* glibc 2.35's `struct dl_find_object`, which older headers lack. */
struct found_object {
    uint64_t flags;
    void *start, *end;
    struct link_map *map;
    uint64_t more[16];
};

REAL_FUNCTION(_dl_find_object);

static const struct link_map *find_map(const void *address)
{
    /* dladdr takes the loader's lock, and searches the symbols, which we do not need. */
    int (*find_object)(const void *, struct found_object *) = REAL_POINTER(_dl_find_object);
    struct found_object found;
    Dl_info unwanted;
    if (find_object)
        return find_object(address, &found) == 0 ? found.map : NULL;
    return dladdr1(address, &unwanted, (void **)&found.map, RTLD_DL_LINKMAP) ? found.map : NULL;
}

static const char *find_path(struct arena *arena, const char *loader_name)
{
    if (loader_name[0] == '/')
        return arena_strdup(arena, loader_name);
    char *path = arena_alloc(arena, (size_t)2 * PATH_MAX);
    if (!path)
        return NULL;
    if (!loader_name[0])
        return SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/exe", path, PATH_MAX) > 0
                   ? path
                   : NULL;
    long length = SYSTEM_CALL(SYS_getcwd, path, PATH_MAX);
    if (length <= 0)
        return NULL;
    struct text rest = text_in(path + length - 1, PATH_MAX);
    TEXT_ADD(&rest, "/", loader_name);
    return path;
}

/* With no lock, so that fork cannot find one held. Two threads may each add the same module. */
static const char *remember(const char *loader_name)
{
    struct arena arena = {0};
    struct module *module = arena_alloc(&arena, sizeof(*module));
    if (!module || !(module->loader_name = arena_strdup(&arena, loader_name)))
        return NULL;
    module->path = find_path(&arena, loader_name);
    module->next = modules;
    while (!atomic_compare_exchange_weak(&modules, &module->next, module))
        ;
    return module->path;
}

struct code_place modules_locate(const void *address)
{
    const struct link_map *map = find_map(address);
    if (!map)
        return (struct code_place){0};
    const struct module *module = modules;
    while (module && strcmp(module->loader_name, map->l_name) != 0)
        module = module->next;
    return (struct code_place){module ? module->path : remember(map->l_name),
                               (uintptr_t)address - map->l_addr};
}
