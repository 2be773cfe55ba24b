/* Reading /proc/PID/maps. */
#ifndef THREADSTAT_WATCHER_MAPS_FILE_H
#define THREADSTAT_WATCHER_MAPS_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct maps_line {
    uint64_t start, end;
    uint64_t offset; /* in the file */
    uint64_t inode;
    bool is_code;
    const char *path; /* may be empty, and lasts only for the visit */
};

/* Visits the lines in order of address. A process that has gone has none. */
void maps_file_visit(pid_t pid, void (*visit)(void *context, const struct maps_line *line),
                     void *context);

#endif
