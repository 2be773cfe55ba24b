/* What code a process has at each address, as it changes through exec, dlopen and dlclose. */
#ifndef THREADSTAT_WATCHER_CODE_MAP_H
#define THREADSTAT_WATCHER_CODE_MAP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "tools/util/map.h"

struct mapping {
    uint64_t start, end;
    uint64_t offset; /* in the file */
    uint64_t inode;
    uint64_t unix_ns; /* a file that has changed since is not the one that runs */
    const char *path; /* as the kernel gives it; must outlive the map */
    /* NULL until a sample falls here. */
    const char *library;
    struct function_table *functions;
};

/* What the maps of all processes share. Zero-initialise to start. */
struct code_files {
    struct map strings;
};

/* Zero-initialise, and set `pid`. */
struct code_map {
    pid_t pid;
    struct mapping *mappings; /* in order, and no two overlap */
    size_t count;
};

/* Its strings live as long as the `code_files`. Equal ones of one file have one address. */
struct code_name {
    const char *function; /* NULL if the address has no symbol */
    const char *library;
    bool is_generated; /* at run time, so that only a JIT compiler's map can name it */
};

/* The new mapping replaces whatever it overlaps. */
void code_map_add(struct code_map *map, const struct mapping *mapping);
void code_map_copy(struct code_map *map, const struct code_map *from);
/* Takes the mappings from /proc in place of those that it has. A process that has gone has none. */
void code_map_reload(struct code_map *map, struct code_files *files);
void code_map_clear(struct code_map *map);

struct code_name code_map_find(struct code_map *map, struct code_files *files, uint64_t address);
void code_files_release(struct code_files *files);

#endif
