#include "tools/watcher/code_map.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/clock.h"
#include "tools/symbols/function_table.h"
#include "tools/symbols/symbols.h"
#include "tools/util/cli.h"
#include "tools/watcher/maps_file.h"

#define DELETED " (deleted)"
static const char generated_library[] = "[jit]";

/* The index of the first mapping that ends behind the address. */
static size_t first_reaching(const struct code_map *map, uint64_t address)
{
    size_t first = 0;
    for (size_t end = map->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (map->mappings[middle].end <= address)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

void code_map_add(struct code_map *map, const struct mapping *mapping)
{
    size_t first = first_reaching(map, mapping->start);
    size_t end = first;
    while (end < map->count && map->mappings[end].start < mapping->end)
        end++;

    /* What the new one leaves of those that it overlaps, on either side. */
    struct mapping pieces[3];
    size_t count = 0;
    if (first < end && map->mappings[first].start < mapping->start) {
        pieces[count] = map->mappings[first];
        pieces[count++].end = mapping->start;
    }
    pieces[count++] = *mapping;
    if (first < end && map->mappings[end - 1].end > mapping->end) {
        pieces[count] = map->mappings[end - 1];
        pieces[count].offset += mapping->end - pieces[count].start;
        pieces[count++].start = mapping->end;
    }

    size_t behind = map->count - end;
    map->mappings =
        must_exist(reallocarray(map->mappings, map->count + count, sizeof(*map->mappings)));
    memmove(map->mappings + first + count, map->mappings + end, behind * sizeof(*pieces));
    memcpy(map->mappings + first, pieces, count * sizeof(*pieces));
    map->count = first + count + behind;
}

void code_map_copy(struct code_map *map, const struct code_map *from)
{
    code_map_clear(map);
    for (size_t i = 0; i < from->count; i++)
        code_map_add(map, &from->mappings[i]);
}

struct reload {
    struct code_map *map;
    struct code_files *files;
};

static void add_if_code(void *context, const struct maps_line *line)
{
    const struct reload *reload = context;
    if (!line->is_code)
        return;
    struct mapping mapping = {
        .start = line->start,
        .end = line->end,
        .offset = line->offset,
        .inode = line->inode,
        .unix_ns = UINT64_MAX, /* the kernel itself marks a file that has been replaced */
        .path = map_intern(&reload->files->strings, line->path),
    };
    code_map_add(reload->map, &mapping);
}

void code_map_reload(struct code_map *map, struct code_files *files)
{
    code_map_clear(map);
    maps_file_visit(map->pid, add_if_code, &(struct reload){map, files});
}

void code_map_clear(struct code_map *map)
{
    free(map->mappings);
    map->mappings = NULL;
    map->count = 0;
}

static bool is_generated(const char *path)
{
    static const char *const patterns[] = {"",         "//anon",   "\\[anon*",
                                           "\\[heap]", "/memfd:*", "/dev/zero*"};
    for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++) {
        if (fnmatch(patterns[i], path, 0) == 0)
            return true;
    }
    return false;
}

/* An overlay file system may change the upper half of an inode's number. */
static bool is_mapped_file(const char *path, const struct mapping *mapping, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode) &&
           (uint32_t)status->st_ino == (uint32_t)mapping->inode &&
           timespec_ns(&status->st_ctim) <= mapping->unix_ns;
}

/* Returns a path that leads to the very file that is mapped, or NULL. */
static char *find_file(pid_t pid, const struct mapping *mapping, struct stat *status)
{
    /* The later ones are for a container, and for a file that has been deleted or replaced. */
    char *paths[] = {
        must_copy(mapping->path), must_format("/proc/%d/root%s", pid, mapping->path),
        must_format("/proc/%d/exe", pid),
        must_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end)};
    char *found = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
        if (!found && is_mapped_file(paths[i], mapping, status))
            found = paths[i];
        else
            free(paths[i]);
    }
    return found;
}

/* The tables last until we exit, since each repeat of a series runs the same files. */
static struct function_table *table_of(pid_t pid, const struct mapping *mapping)
{
    static struct map tables;
    struct stat status;
    char *path = find_file(pid, mapping, &status);
    if (!path)
        return NULL;
    uint64_t key[] = {status.st_dev, status.st_ino, timespec_ns(&status.st_ctim)};
    void **slot = map_slot(&tables, key, sizeof(key));
    if (!*slot)
        *slot = function_table_of_file(path);
    free(path);
    return *slot;
}

static const char *library_name(struct code_files *files, const char *path)
{
    char *name = symbols_file_name(path);
    char *mark = strstr(name, DELETED);
    if (mark)
        *mark = '\0';
    const char *kept = map_intern(&files->strings, name);
    free(name);
    return kept;
}

struct code_name code_map_find(struct code_map *map, struct code_files *files, uint64_t address)
{
    size_t index = first_reaching(map, address);
    if (index == map->count || map->mappings[index].start > address)
        return (struct code_name){.library = "[unknown]"};
    struct mapping *mapping = &map->mappings[index];
    if (!mapping->library && is_generated(mapping->path)) {
        mapping->library = generated_library;
    } else if (!mapping->library) {
        mapping->library = library_name(files, mapping->path);
        mapping->functions = mapping->path[0] == '/' ? table_of(map->pid, mapping) : NULL;
    }
    uint64_t offset = address - mapping->start + mapping->offset;
    return (struct code_name){mapping->functions ? function_table_find(mapping->functions, offset)
                                                 : NULL,
                              mapping->library, mapping->library == generated_library};
}

void code_files_release(struct code_files *files)
{
    map_clear(&files->strings, NULL);
}
