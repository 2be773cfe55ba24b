/* Measuring a command that we start, or processes that are running already. */
#ifndef THREADSTAT_JOB_H
#define THREADSTAT_JOB_H

#include "tools/run/job_state.h"

/*
 * Checks the settings, the events and the command, makes the record's directory and sets up the
 * environment. Returns 0, or an exit status after a message. From here on signals are blocked:
 * job_wait takes them.
 */
int job_prepare(struct job *job);
/* Starts the next run. Returns 0, or an exit status after a message. */
int job_start(struct job *job);
/* Passes signals on while it waits. Returns whether the run has ended. */
bool job_wait(struct job *job, uint64_t timeout_ns);
/* Once it has: waits briefly for the command's children, and completes the record. */
void job_finish(struct job *job);
/* The three above in turn. Returns as job_start does. */
int job_run(struct job *job);
/* After the last run. Rank 0 first waits for the others. */
void job_print_summary(const struct job *job, const char *const *run_ids, size_t run_count);
void job_release(struct job *job);

#endif
