/* The ranks of a launch, which learn of each other only through the record. */
#ifndef THREADSTAT_RUN_RANKS_H
#define THREADSTAT_RUN_RANKS_H

#include "tools/run/job.h"

/* Whether this rank has ended a run or series with the job's id in the job's directory before. */
bool ranks_id_is_spent(const struct job *job);

/* Waits a bounded time until all ranks have ended the job's last run, and names those that lag. */
void ranks_wait_for_others(const struct job *job);

#endif
