/* Opening and writing files without harm to the process or its user. Async-signal-safe. */
#ifndef THREADSTAT_OUTPUT_H
#define THREADSTAT_OUTPUT_H

#include <stddef.h>

/*
 * One write. Returns the length or -errno. The caller has SIGPIPE and SIGXFSZ blocked or ignored,
 * and neither is left pending.
 */
long output_write(int fd, const char *bytes, size_t length);

/*
 * Opens as openat does, close-on-exec and private, but follows no link that another user could
 * have planted anywhere along `path`, which is not empty. With O_DIRECTORY the result is good only
 * as a place, and O_CREAT makes the missing directories. Returns the number or -errno.
 */
long output_open(int directory, const char *path, int flags);

#endif
