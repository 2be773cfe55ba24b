/* A command as the record holds it. */
#ifndef THREADSTAT_RECORD_COMMAND_H
#define THREADSTAT_RECORD_COMMAND_H

#include <stdbool.h>

#include "base/arena.h"

enum { LONGEST_COMMAND = 32 * 1024 };

struct command {
    const char *program;  /* the base name of the first word */
    const char *words;    /* one behind the other, each with its NUL */
    const char *original; /* the first word where it was, which a title would overwrite */
    size_t size;
    bool cut; /* at LONGEST_COMMAND bytes, which may be within a word */
};

/* Copies, since programs overwrite their arguments. Without memory, the copy is empty and cut. */
struct command command_copy(struct arena *arena, char *const *arguments);

#endif
