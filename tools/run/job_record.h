/* What a job itself does to the record. */
#ifndef THREADSTAT_RUN_JOB_RECORD_H
#define THREADSTAT_RUN_JOB_RECORD_H

#include "record/file.h"
#include "tools/run/job_state.h"

/* Sets the job's directory, from a path or from NULL for the default. */
void job_record_place(struct job *job, const char *path);
/* This host's file for a run. Free the result. */
char *job_record_path(const struct job *job, const char *run_id);
/* Both return 0 or an errno. The first makes the directory and the file of the job's next run. */
int job_record_create(const struct job *job);
int job_record_add_command(const struct job *job);
/* As record_file_visit, on this host's file of the latest run. */
uint64_t job_record_visit(const struct job *job, uint64_t offset, line_visitor *visit,
                          void *context);
/* Takes back job_record_create, for a command that never started. */
void job_record_discard(const struct job *job);

#endif
