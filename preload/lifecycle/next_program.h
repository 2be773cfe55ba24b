/*
 * The program that an exec or a spawn is about to run, and whether the shim will count it.
 * Async-signal-safe, and safe in a child of vfork.
 */
#ifndef THREADSTAT_NEXT_PROGRAM_H
#define THREADSTAT_NEXT_PROGRAM_H

#include <stdbool.h>

#include "base/text.h"

struct exec_call {
    enum { EXEC_PATH, EXEC_SEARCH, EXEC_DESCRIPTOR, EXEC_AT } kind;
    int fd; /* negative if the call has none */
    const char *path;
    char *const *arguments;
    char *const *environment;
    int flags;
};

enum shim_fate {
    SHIM_ABSENT,  /* LD_PRELOAD does not name it */
    SHIM_KEPT,    /* it will reach the program, or at least its children */
    SHIM_DROPPED, /* the loader will take it out of LD_PRELOAD */
    SHIM_REMOVED, /* we must, or the loader would complain of it or give up */
};

struct next_program {
    bool cannot_run;
    enum shim_fate shim;
    /* Why its threads will not be counted, in words that follow its name; or NULL. */
    const char *loss;
};

struct next_program next_program_inspect(const struct exec_call *call);
/* What to call it in a message. */
const char *next_program_name(const struct exec_call *call);

/* Adds the value of LD_PRELOAD without the shim. That is never longer. */
void next_program_add_other_preloads(struct text *text, const char *preloads);

#endif
