/* The `attach` subcommand, and what `top --pid` shares with it. */
#ifndef THREADSTAT_ATTACH_H
#define THREADSTAT_ATTACH_H

#include "counters/proc.h"
#include "tools/run/job.h"

/* Zero-initialise to start. */
struct targets {
    pid_t *pids;
    size_t count;
    char name[THREAD_NAME_SIZE]; /* of the first */
    char *command[2];
};

/* Takes pids that commas or spaces separate. Returns false after saying why one cannot be had. */
bool targets_add(struct targets *targets, const char *list);
/* Makes the job an attachment to them. They must outlive it. */
void targets_give_to(struct targets *targets, struct job *job);
void targets_release(struct targets *targets);

int command_attach(int argc, char **argv);

#endif
