/* Processes that end just after the command, as the helpers of Python's and Java's pools do. */
#ifndef THREADSTAT_RUN_STRAGGLERS_H
#define THREADSTAT_RUN_STRAGGLERS_H

#include "tools/run/job_state.h"

/* Waits a moment for them, so that whoever reads the record next finds it whole. */
void stragglers_wait(const struct job *job);

#endif
