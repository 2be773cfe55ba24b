/* Streaming JSON. `key` is NULL for an item of an array, and for the outermost value. */
#ifndef THREADSTAT_JSON_WRITER_H
#define THREADSTAT_JSON_WRITER_H

#include <stdio.h>

#include "record/sums.h"

enum { JSON_WRITER_MAX_DEPTH = 16 };

/* Set the first two, and zero the rest. */
struct json_writer {
    FILE *stream;
    unsigned lines_to_depth; /* items down to this depth each start a line */
    unsigned depth;
    bool has_items;
    char closers[JSON_WRITER_MAX_DEPTH];
};

void write_object(struct json_writer *out, const char *key);
void write_array(struct json_writer *out, const char *key);
/* Ends the innermost object or array. A newline follows the outermost. */
void write_end(struct json_writer *out);

/* NULL gives null. The result is also safe on a terminal and inside an HTML script element. */
void write_string(struct json_writer *out, const char *key, const char *string);
void write_integer(struct json_writer *out, const char *key, int64_t integer);
void write_boolean(struct json_writer *out, const char *key, bool value);
/* A number, or null if it is missing. */
void write_value(struct json_writer *out, const char *key, struct figure value);
/* An array of the marks' names. */
void write_marks(struct json_writer *out, const char *key, unsigned marks);

/* A value that is present, as JSON and CSV spell it. */
void print_number(FILE *stream, struct figure value);

#endif
