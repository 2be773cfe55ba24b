/* The report, for other subcommands. */
#ifndef THREADSTAT_REPORT_H
#define THREADSTAT_REPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/*
 * Prints the default report of these runs of the record in `directory`. Several runs are shown as
 * the repeats of one series. Unless the record is `kept`, it does not point to the directory.
 * Returns 0, or EXIT_ERROR after a message.
 */
int report_print_runs(FILE *stream, const char *directory, const char *const *run_ids,
                      size_t run_count, bool kept);

#endif
