/* What the hooks that deal in descriptors share. Each sets errno as libc would. */
#ifndef THREADSTAT_DESCRIPTOR_HOOKS_H
#define THREADSTAT_DESCRIPTOR_HOOKS_H

#include <errno.h>
#include <stdbool.h>

#include "preload/threads.h"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* Repeats a call that has `failed` for want of a descriptor, for as long as we can free some. */
#define RETRY_WHILE_WE_GIVE_WAY(failed)                                                \
    for (int errno_before = errno; (failed) && errno == EMFILE && threads_give_way();) \
    errno = errno_before

/* Whether `fd` is ours. If so, errno says that it is not open. */
bool refuse_our_descriptor(int fd);
int close_range_around_ours(unsigned first, unsigned last, int flags);
/* Runs `duplicate` with `target` free of ours. */
int duplicate_onto(int (*duplicate)(int, int, int), int fd, int target, int flags);

#endif
