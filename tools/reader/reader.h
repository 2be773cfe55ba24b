/* Streaming the lines of record files. It can be resumed as they grow, and as new ones appear. */
#ifndef THREADSTAT_READER_H
#define THREADSTAT_READER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "record/format.h"
#include "tools/reader/json.h"
#include "tools/util/map.h"

enum { READER_FORMAT = RECORD_FORMAT, READER_MAX_LINE = 4 << 20 };

/* Where a line stands, so that it can be read again rather than kept. */
struct line_place {
    int64_t offset;
    uint32_t length;
    uint32_t file;
};

/* Whole lines of a file. */
struct file_range {
    const char *path;
    int64_t start;
    int64_t end; /* INT64_MAX takes in whatever the file gains */
    uint64_t lines_before;
};

struct input_file {
    char *path;
    size_t index;
    int64_t size; /* when it was added */
    int64_t changed_unix_ns;
    int64_t offset; /* of the first byte not yet used */
    int64_t end;    /* as in `struct file_range` */
    uint64_t line_number;
    struct line_place place; /* of the line that is being handed over */
    bool inside_long_line;
};

/* Set the first part, and zero the rest. */
struct reader {
    /* Returns NULL, or what is wrong with the line. */
    const char *(*on_line)(void *context, const struct input_file *file, const struct json *line);
    /* Optional: whether to skip a line unparsed. */
    bool (*skips)(void *context, const struct input_file *file, const char *text, size_t length);
    /* Optional: whether a file of a directory is wanted, by its name. */
    bool (*wants)(void *context, const char *name);
    /* Optional: all that the file holds so far has been handed over. */
    void (*on_end)(void *context, const struct input_file *file);
    void *context;
    bool quiet;         /* count damaged lines without a message */
    bool show_progress; /* if stderr is a terminal and the reading takes long */
    bool following;     /* a last line without its newline is still being written */

    struct input_file *files;
    size_t file_count;
    uint64_t damaged_lines;

    struct map known_files;
    struct json_parser *parser;
    char *buffer;
    size_t buffer_size;
    int64_t bytes_total, bytes_read;
    uint64_t progress_due_ns;
    bool progress_shown;
    FILE *revisited; /* or NULL */
    size_t revisited_file;
};

/*
 * Adds a file, or a directory's *.jsonl files whose names start with `prefix`. Files that it
 * already has are left as they are, so call it again to find new ones. Returns 0, or -1 after a
 * message.
 */
int reader_add(struct reader *reader, const char *path, const char *prefix);
/* Adds a part of a file, as if it were a file of its own. Returns 0, or -1 after a message. */
int reader_add_range(struct reader *reader, const struct file_range *range);
/* Hands over the lines that the files have gained. Returns 0, or -1 after a message. */
int reader_read(struct reader *reader);
/* The same for text in memory. Returns how many bytes it used: whole lines, unless `at_end`. */
size_t reader_feed(struct reader *reader, struct input_file *file, const char *text, size_t length,
                   bool at_end);
/* Not while reading. The line is valid until the next call, and NULL if it is no longer there. */
const struct json *reader_revisit(struct reader *reader, struct line_place place);
void reader_release(struct reader *reader);

#endif
