/* Writing to a stream whose reader may be slow or gone. Under the state lock. Async-signal-safe. */
#ifndef THREADSTAT_GUARD_OUTPUT_H
#define THREADSTAT_GUARD_OUTPUT_H

#include "base/output.h"

/* Writes it all, but gives up on a reader that has stopped reading. Returns 0 or -errno. */
int output_stream(int fd, const char *bytes, size_t length);

#endif
