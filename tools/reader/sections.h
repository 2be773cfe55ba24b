/*
 * A first, quick pass over record files, which finds their runs. A file has one section, unless it
 * was joined from several files. Then each run is read from its own sections alone, and a section
 * that repeats another is left out.
 */
#ifndef THREADSTAT_READER_SECTIONS_H
#define THREADSTAT_READER_SECTIONS_H

#include "tools/reader/reader.h"

struct run_entry {
    const char *id;
    const char *series;  /* or NULL */
    const char *program; /* or NULL */
    int64_t start_unix_ns;
    int64_t format;
    const char **paths;
    size_t path_count;
    struct file_range *ranges;
    size_t range_count;
    bool has_side_lines; /* its files hold `waits` or `profile` lines */
    bool was_rotated;    /* earlier lines of one of its files were moved away or cut off */
};

/* Zero-initialise to start. */
struct run_list {
    struct run_entry **items;
    size_t count;
    struct map by_id;
    struct map strings;
};

/* Reads the reader's files. The paths in the list are the reader's. Returns 0, or -1 after a
 * message. */
int run_list_fill(struct run_list *list, struct reader *reader);
void run_list_release(struct run_list *list);

/* Adds the parts of files that hold the run. Returns 0, or -1 after a message. */
int reader_add_run(struct reader *reader, const struct run_entry *run);

#endif
