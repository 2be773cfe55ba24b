/* The ranks of a launch, which learn of each other only through the record. */
#ifndef THREADSTAT_RUN_RANKS_H
#define THREADSTAT_RUN_RANKS_H

#include "tools/run/job_state.h"

/* Whether a launcher started this process as a rank, which cannot start its program twice. */
bool ranks_launcher_allows_one_run(void);

/* Whether this rank has already ended a run of this name in the job's directory. */
bool ranks_has_ended(const struct job *job, const char *run_id);

/* Waits a bounded time until all ranks have ended the job's last run, and names those that lag. */
void ranks_wait_for_others(const struct job *job);
/* Returns false if it still holds when patience runs out. */
bool ranks_wait_while(bool (*holds)(const struct job *job), const struct job *job);

#endif
