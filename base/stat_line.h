/* The line in /proc/PID/stat. Async-signal-safe. */
#ifndef THREADSTAT_STAT_LINE_H
#define THREADSTAT_STAT_LINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Numbered as in proc(5). */
enum stat_field {
    STAT_PARENT = 4,
    STAT_TERMINAL = 7,
    STAT_FLAGS = 9,
    STAT_MINOR = 10,
    STAT_MAJOR = 12,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_STACK_START = 28,
    STAT_EXIT_SIGNAL = 38,
    STAT_LAST_CPU = 39,
    STAT_EXIT_CODE = 52,
    STAT_FIELD_LIMIT
};

struct stat_line {
    const char *name; /* points into the text, and has no NUL */
    size_t name_length;
    char state;
    uint64_t fields[STAT_FIELD_LIMIT]; /* 0 where absent or negative */
};

bool stat_line_parse(const char *text, struct stat_line *line);

#endif
