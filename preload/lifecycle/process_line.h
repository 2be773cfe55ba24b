/* The first line of a program in the record. Call on a workspace, under the state lock. */
#ifndef THREADSTAT_PROCESS_LINE_H
#define THREADSTAT_PROCESS_LINE_H

#include "base/text.h"

/* A workspace's job. Async-signal-safe. */
void process_line_write(void *unused, struct text *line);

#endif
