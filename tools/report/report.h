/* The report, for other subcommands. */
#ifndef THREADSTAT_REPORT_H
#define THREADSTAT_REPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

struct report_format;

/* The `report` subcommand. `page` is the HTML format, which is built on top of the report. */
int report_command(int argc, char **argv, const struct report_format *page);

/*
 * Prints the default report of these runs of the record in `directory`. Several runs are shown as
 * the repeats of one series. Unless the record is `kept`, it does not point to the directory.
 * Returns 0, or EXIT_ERROR after a message.
 */
int report_print_runs(FILE *stream, const char *directory, const char *const *run_ids,
                      size_t run_count, bool kept);

#endif
