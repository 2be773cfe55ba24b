/* The record's file for one run on this host. Call under the state lock. */
#ifndef THREADSTAT_RECORD_FILE_H
#define THREADSTAT_RECORD_FILE_H

#include <limits.h>

#include "base/arena.h"
#include "base/text.h"
#include "preload/guard/descriptors.h"

enum { HOST_NAME_SIZE = 65 };
#define RECORD_LOSS_EXTENSION ".lost"

void record_host_name(char name[HOST_NAME_SIZE]);

/* `path` from the current directory, as an absolute path; NULL without memory. */
const char *record_absolute_path(struct arena *arena, const char *path);
/* The absolute directory for the `output` setting, which may be NULL; NULL for `none`. */
const char *record_directory(struct arena *arena, const char *output, const char *program,
                             const char *run_id);

struct record_file {
    const char *directory; /* NULL keeps nothing */
    char name[NAME_MAX + 1];
    struct descriptor descriptor;
    atomic_uint_least64_t bytes_written;
    atomic_uint_least64_t lost_lines;
    atomic_int error; /* the last one, as a negative errno */
    atomic_bool torn;
    bool deleted; /* as `record_file_own_up` found */
};

/* Nothing is created until the first line. All below is async-signal-safe. */
void record_file_init(struct record_file *file, const char *directory, const char *run_id,
                      const char *host);
/* Appends whole lines in one write. Returns 0, or -errno and counts them as lost. */
int record_file_append(struct record_file *file, const struct text *lines);
/*
 * After a program's last line. If none of its lines is where a reader looks, leaves an empty file
 * beside the record's, which no size limit forbids.
 */
void record_file_own_up(struct record_file *file);
void record_file_close(struct record_file *file);

uint64_t record_file_size(struct record_file *file);

/* Gets the head of a line. It may change the first field, and says whether it did. */
typedef bool line_visitor(void *context, char *head);
/* Visits each line from byte `offset` on. Uses `scratch`, and returns where to go on. */
uint64_t record_file_visit(struct record_file *file, uint64_t offset, struct text *scratch,
                           line_visitor *visit, void *context);

#endif
