/* What lies at an address of a watched process, for telling its waits apart. */
#ifndef THREADSTAT_WATCHER_ADDRESS_SPACE_H
#define THREADSTAT_WATCHER_ADDRESS_SPACE_H

#include "tools/watcher/code_map.h"

/* What all processes share. Zero-initialise to start. */
struct address_files {
    struct code_files code;
    struct map debug_files; /* by path */
};

/* A loaded file, with the zeroed data that follows it. */
struct loaded_file {
    uint64_t start, end;
    const char *path;
    const char *name; /* without its directory */
};

struct address_space *address_space_new(pid_t pid, struct address_files *files);
void address_space_free(struct address_space *space);
void address_files_release(struct address_files *files);

/* Reads its list of files again, if that is old or lacks the code at `pc`. */
void address_space_refresh(struct address_space *space, uint64_t pc);
/* Each returns NULL if there is none. A file is valid until the next refresh. */
const struct loaded_file *address_space_file_at(const struct address_space *space,
                                                uint64_t address);
const struct loaded_file *address_space_jvm(const struct address_space *space);
/* These load a file's symbols the first time, which is slow. Names last as long as `files`. */
const char *address_space_function(struct address_space *space, uint64_t address);
const char *address_space_variable(struct address_space *space, uint64_t address);

/* Returns how many bytes it could read. The process is not stopped for it. */
size_t address_space_read(const struct address_space *space, uint64_t address, void *buffer,
                          size_t size);

#endif
