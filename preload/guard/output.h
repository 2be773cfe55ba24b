/* Writing without harm to the program. Call under the state lock. Async-signal-safe. */
#ifndef THREADSTAT_OUTPUT_H
#define THREADSTAT_OUTPUT_H

#include <stddef.h>

#include "base/text.h"

/* One write, which never leaves SIGPIPE or SIGXFSZ behind. Returns the length or -errno. */
long output_write(int fd, const char *bytes, size_t length);
/* Writes it all, but gives up on a reader that has stopped reading. Returns 0 or -errno. */
int output_stream(int fd, const char *bytes, size_t length);

/*
 * Opens as openat does, close-on-exec and private, but follows no link that another user could
 * have planted anywhere along `path`, which is not empty. With O_DIRECTORY the result is good only
 * as a place, and O_CREAT makes the missing directories. Returns the number or -errno.
 */
long output_open(int directory, const char *path, int flags);

#endif
