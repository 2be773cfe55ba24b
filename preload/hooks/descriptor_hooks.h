/* What the hooks that deal in descriptors share. Each sets errno as libc would. */
#ifndef THREADSTAT_DESCRIPTOR_HOOKS_H
#define THREADSTAT_DESCRIPTOR_HOOKS_H

#include <stdbool.h>

#include "base/system.h"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum opening_kind {
    OPENS_NUMBER,  /* returns the lowest free number, or -1 */
    OPENS_OTHER,   /* returns something else, or -1 */
    OPENS_POINTER, /* returns NULL on failure */
    OPENS_SLOWLY,  /* as OPENS_NUMBER, but is made to block */
};

/*
 * Calls a `function` that makes descriptors, with six arguments in registers. If it finds none
 * left, we close ours and it tries again, so the program can open as many as without us.
 */
long open_for_program(enum opening_kind kind, void *function, const long arguments[6]);

/* Whether `fd` is ours. If so, errno says that it is not open. */
bool refuse_our_descriptor(int fd);
int close_range_around_ours(unsigned first, unsigned last, int flags);
/* Runs `duplicate` with `target` free of ours. */
int duplicate_onto(int (*duplicate)(int, int, int), int fd, int target, int flags);

#endif
