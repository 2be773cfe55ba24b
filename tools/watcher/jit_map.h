/* The file /tmp/perf-PID.map, in which a JIT compiler names the code that it has made. */
#ifndef THREADSTAT_WATCHER_JIT_MAP_H
#define THREADSTAT_WATCHER_JIT_MAP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "tools/symbols/function_table.h"

/* Unused when zeroed. */
struct jit_map {
    bool is_located;
    int directory; /* the process's own /tmp, or -1 */
    pid_t pid;     /* as the process knows it */
    uid_t user;
    uint64_t start_unix_ns; /* an older file is of another process that had this pid */
    off_t read_size;        /* of the file, when it was last read */
    struct function_table *functions;
};

/* Finds out where the file will be, while the process is still there to ask. */
void jit_map_locate(struct jit_map *map, pid_t pid, uint64_t start_unix_ns);
/* The functions as of now, or NULL if there is no such file. Valid until the next call. */
struct function_table *jit_map_read(struct jit_map *map);
void jit_map_release(struct jit_map *map);

#endif
