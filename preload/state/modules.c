#include "preload/state/modules.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/arena.h"
#include "base/directory.h"
#include "base/loaded.h"
#include "base/system.h"
#include "counters/proc.h"
#include "preload/guard/real.h"
#include "preload/guard/state_lock.h"

#define MAPPED_FILES "/proc/self/map_files"

struct module {
    const struct module *next;
    const char *loader_name;
    const char *path;
    char build_id[BUILD_ID_SIZE];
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

static bool find_object(const void *address, struct found_object *found)
{
    /* dladdr takes the loader's lock, and searches the symbols, which we do not need. */
    int (*find)(const void *, struct found_object *) = REAL_POINTER(_dl_find_object);
    if (find)
        return find(address, found) == 0;
    Dl_info symbol = {0};
    bool known = dladdr1(address, &symbol, (void **)&found->map, RTLD_DL_LINKMAP);
    found->start = symbol.dli_fbase;
    return known;
}

/* Not by dl_iterate_phdr, whose lock may stay held in a forked child. */
static struct dl_phdr_info find_segments(const struct found_object *found)
{
    struct dl_phdr_info segments = {.dlpi_addr = found->map->l_addr};
    const Elf64_Ehdr *header = found->start;
    /* For a program with gaps between its segments, `start` is only that of one. */
    if (!found->map->l_name[0]) {
        segments.dlpi_phdr = (const void *)getauxval(AT_PHDR);
        segments.dlpi_phnum = (Elf64_Half)getauxval(AT_PHNUM);
    } else if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
               header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) <= getauxval(AT_PAGESZ)) {
        segments.dlpi_phdr = (const void *)((const char *)header + header->e_phoff);
        segments.dlpi_phnum = header->e_phnum;
    }
    return segments;
}

struct mapping_search {
    uintptr_t address;
    char *path;
};

/* Each entry is named by a range of addresses, and is a link to the file that is mapped there. */
static void try_mapping(void *context, const char *range)
{
    const struct mapping_search *search = context;
    char *dash = NULL;
    if (search->address < strtoull(range, &dash, 16) ||
        search->address >= strtoull(dash + 1, NULL, 16))
        return;
    char link[PROC_PATH_SIZE];
    struct text text = TEXT_IN(link);
    TEXT_ADD(&text, MAPPED_FILES "/", range);
    SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, link, search->path, PATH_MAX);
}

/* `path` is zeroed, and stays so on failure. */
static void find_program_path(const struct link_map *map, char *path)
{
    /* With no interpreter, the loader itself was run, and /proc/self/exe names that. */
    if (getauxval(AT_BASE)) {
        SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/exe", path, PATH_MAX);
        return;
    }
    struct mapping_search search = {.address = (uintptr_t)map->l_ld};
    search.path = path;
    struct lock_scope scope;
    state_lock_shared(&scope);
    directory_visit(MAPPED_FILES, try_mapping, &search);
    state_unlock(&scope);
}

static const char *find_path(struct arena *arena, const struct link_map *map)
{
    const char *loader_name = map->l_name;
    if (loader_name[0] == '/')
        return arena_strdup(arena, loader_name);
    char *path = arena_alloc(arena, (size_t)2 * PATH_MAX);
    if (!path)
        return NULL;
    if (!loader_name[0]) {
        find_program_path(map, path);
        return path[0] ? path : NULL;
    }
    long length = SYSTEM_CALL(SYS_getcwd, path, PATH_MAX);
    if (length <= 0)
        return NULL;
    struct text rest = text_in(path + length - 1, PATH_MAX);
    TEXT_ADD(&rest, "/", loader_name);
    return path;
}

/* With no lock, so that fork cannot find one held. Two threads may each add the same module. */
static const struct module *remember(const struct link_map *map, const char *build_id)
{
    struct arena arena = {0};
    struct module *module = arena_alloc(&arena, sizeof(*module));
    if (!module || !(module->loader_name = arena_strdup(&arena, map->l_name)))
        return NULL;
    module->path = find_path(&arena, map);
    memcpy(module->build_id, build_id, strlen(build_id) + 1);
    module->next = modules;
    while (!atomic_compare_exchange_weak(&modules, &module->next, module))
        ;
    return module;
}

static const struct module *find_module(const struct found_object *found)
{
    const char *loader_name = found->map->l_name;
    const struct module *module = modules;
    while (module && strcmp(module->loader_name, loader_name) != 0)
        module = module->next;
    if (module && !loader_name[0])
        return module;

    /* After a dlclose, a library's name may stand for another file. */
    char build_id[BUILD_ID_SIZE];
    struct text text = TEXT_IN(build_id);
    struct dl_phdr_info segments = find_segments(found);
    if (loaded_contains(&segments, found->map->l_ld))
        loaded_add_build_id(&text, &segments);
    while (module && (strcmp(module->loader_name, loader_name) != 0 ||
                      strcmp(module->build_id, build_id) != 0))
        module = module->next;
    return module ? module : remember(found->map, build_id);
}

struct code_place modules_locate(const void *address)
{
    struct found_object found;
    const struct module *module = find_object(address, &found) ? find_module(&found) : NULL;
    if (!module)
        return (struct code_place){0};
    return (struct code_place){module->path, (uintptr_t)address - found.map->l_addr,
                               module->build_id[0] ? module->build_id : NULL};
}
