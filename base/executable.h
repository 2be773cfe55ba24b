/*
 * What a program's file says about whether the shim can be loaded into it. The command asks this
 * of its child, and the shim asks before each exec. Async-signal-safe, with about 2 KB of stack.
 */
#ifndef THREADSTAT_EXECUTABLE_H
#define THREADSTAT_EXECUTABLE_H

#include <stdbool.h>
#include <stddef.h>

enum executable_kind {
    EXECUTABLE_ABSENT,   /* or not a file that anyone may execute */
    EXECUTABLE_ORDINARY, /* or one that we cannot read */
    /* This one loads the shim, but starts its threads and exits without libc. */
    EXECUTABLE_GO,
    /* These ignore LD_PRELOAD. */
    EXECUTABLE_STATIC,
    EXECUTABLE_STATIC_GO,
    EXECUTABLE_SETUID,
    EXECUTABLE_SETGID,
    EXECUTABLE_WITH_CAPABILITIES,
    /* The loaders of these would complain of the shim, or refuse to start the program. */
    EXECUTABLE_32_BIT,
    EXECUTABLE_OTHER_CPU,
    EXECUTABLE_MUSL,
    EXECUTABLE_OLDER_GLIBC,
};

/* The kernel reads no more than this of a script's first line. */
enum { EXECUTABLE_HEAD_SIZE = 256 };

struct executable {
    enum executable_kind kind;
    /* For a script, the interpreter that `kind` describes. Otherwise empty. */
    char interpreter[EXECUTABLE_HEAD_SIZE];
};

/* Holds a descriptor for a moment. */
void executable_inspect(struct executable *executable, const char *path);

static inline bool executable_loads_shim(enum executable_kind kind)
{
    return kind < EXECUTABLE_STATIC;
}

/* Whether the shim has to be taken out of LD_PRELOAD for it. */
static inline bool executable_refuses_shim(enum executable_kind kind)
{
    return kind >= EXECUTABLE_32_BIT;
}

/* Words that follow the program's name, such as "is statically linked". */
const char *executable_describe(enum executable_kind kind);

/*
 * Finds the file that execvp would run for a `name` without a slash. `directories` is the value of
 * PATH, or NULL. Returns 0, -ENOENT, -EACCES, or -ENAMETOOLONG if `path` is too small to tell.
 */
int executable_search(char *path, size_t size, const char *name, const char *directories);

#endif
