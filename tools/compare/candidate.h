/* One command, with one value of the variable, and the series of runs that it has had. */
#ifndef THREADSTAT_COMPARE_CANDIDATE_H
#define THREADSTAT_COMPARE_CANDIDATE_H

#include "tools/compare/environment.h"
#include "tools/compare/streams.h"
#include "tools/run/job.h"

/* A job, and the environment that preparing it left. */
struct prepared_job {
    struct job job;
    struct saved_environment environment;
};

/* Set the first part, and zero the rest. */
struct candidate {
    const char *command;
    const char *variable, *value; /* or NULL */
    char *name;                   /* for sentences; it is freed with the rest */

    char **words;
    struct prepared_job warm_up, series;
    char **run_ids; /* of the series */
    size_t run_count;
};

/* What all candidates share. */
struct setup {
    const struct choices *choices;
    struct saved_environment environment; /* that we were started with */
    bool through_shell;
    bool warms_up;
};

bool candidate_needs_shell(const struct candidate *candidate, const struct setup *setup);
/* `output` is the record's directory, "none", or NULL for the default. False after a message. */
bool candidate_prepare(struct candidate *candidate, const struct setup *setup, const char *output);
/* Returns the status from wait, or -1 after a message. A warm-up leaves no record. */
int candidate_run(struct candidate *candidate, bool is_warm_up, const struct streams *streams);
void candidate_release(struct candidate *candidate);

#endif
