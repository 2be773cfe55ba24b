/* What a command writes to the terminal, kept aside while the live view is on it. */
#ifndef THREADSTAT_HELD_OUTPUT_H
#define THREADSTAT_HELD_OUTPUT_H

#include <stdbool.h>
#include <sys/types.h>

#include "tools/run/job.h"

struct held_output {
    int file;
    off_t shown; /* bytes that have gone to the terminal */
    char last_line[256];
};

/*
 * job_start, with those of the standard streams that are terminals replaced: input by /dev/null,
 * output by a file without a name. Returns 0, or an exit status after a message.
 */
int held_output_start_job(struct held_output *held, struct job *job);
/* Brings `last_line` up to date. */
void held_output_peek(struct held_output *held);
/* Writes what it has gained to standard output. */
void held_output_show(struct held_output *held);

#endif
