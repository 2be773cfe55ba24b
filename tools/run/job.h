/* Running a command under the shim: for `run`, and for whatever else starts one. */
#ifndef THREADSTAT_JOB_H
#define THREADSTAT_JOB_H

#include <stdbool.h>
#include <stdio.h>

#include "config/launcher.h"
#include "tools/run/child.h"
#include "tools/run/choices.h"
#include "tools/run/program.h"

/* Set the first part, and zero the rest. */
struct job {
    char **command;
    struct choices choices;
    bool is_series; /* it will be started several times */
    bool is_trial;  /* our own: its events need no check, and it is no rank of a launch */

    /* From job_prepare. */
    struct arena arena;
    struct settings settings;
    struct program program;
    bool is_rank;
    struct launch launch;
    char id[RUN_ID_SIZE];  /* of the run, or of the series */
    const char *directory; /* of the record; absolute */
    const char *directory_as_given;
    bool temporary;         /* the record is not kept */
    bool removes_directory; /* in job_release */
    FILE *summary;          /* NULL unless we print one */

    /* From job_start. */
    struct child child;
    char run_id[RUN_ID_SIZE];
    long runs_started;
};

/*
 * Checks the settings, the events and the command, makes the record's directory and sets up the
 * environment. Returns 0, or an exit status after a message. From here on signals are blocked:
 * child_wait takes them.
 */
int job_prepare(struct job *job);
/* Starts the next run. Returns 0, or an exit status after a message. */
int job_start(struct job *job);
/* Once child_wait has returned true: adds the kernel's totals to the record. */
void job_finish(const struct job *job);
/* After the last run. Rank 0 first waits for the others. */
void job_print_summary(const struct job *job, const char *const *run_ids, size_t run_count);
void job_release(struct job *job);

/* Whether this process speaks for the launch: rank 0, or any outside one. */
bool job_leads(const struct job *job);

#endif
