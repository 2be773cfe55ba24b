/* The data of a job, for the files that work on it. */
#ifndef THREADSTAT_JOB_STATE_H
#define THREADSTAT_JOB_STATE_H

#include <stdbool.h>
#include <stdio.h>

#include "config/launcher.h"
#include "tools/run/child.h"
#include "tools/run/choices.h"
#include "tools/run/program.h"

/* Set the first part, and zero the rest. */
struct job {
    char **command;
    /* Running processes to attach to. `command` then only names the record. */
    const pid_t *pids;
    size_t pid_count;
    uint64_t duration_ns; /* of the attachment, or 0 for no limit */
    bool is_live;         /* someone watches the samples as they come */
    struct choices choices;
    bool is_series; /* it will be started several times */
    bool is_trial;  /* our own: its events need no check, and it is no rank of a launch */

    /* From job_prepare. */
    struct arena arena;
    struct settings settings;
    struct program program;
    bool is_outside; /* the watcher counts the command, and the shim is not preloaded */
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
    struct watcher *watcher; /* until job_finish; NULL with `collector = inside` */

    /* From job_finish. */
    uint64_t throttled_ns;
};

/* Whether this process speaks for the launch: rank 0, or any outside one. */
static inline bool job_leads(const struct job *job)
{
    return !job->is_rank || job->launch.rank == 0;
}

#endif
