/* The `diff` subcommand, and the parts of it that `compare` shares. */
#ifndef THREADSTAT_DIFF_DIFF_H
#define THREADSTAT_DIFF_DIFF_H

#include "tools/diff/formats.h"

/* The page lies in a later layer, so the caller brings its printer. */
int command_diff(int argc, char **argv, experiment_printer *print_page);

#define DIFF_RULE_HELP                                                                           \
    "      --fail-if RULE     Exit 1 if a change passes both a limit and the noise. A rule is\n" \
    "                         COUNT>LIMIT% for the total, or COUNT@NAME>LIMIT% for a row or\n"   \
    "                         region; <-LIMIT% is for a fall\n"                                  \
    "  -b, --by WHAT          Match by name (the default), program, rank, host, region, mpi,\n"  \
    "                         function or library\n"                                             \
    "  -f, --format FORMAT    table (the default), json, csv or html\n"

/* Checks the request. Returns the printer of its format, or NULL after a message. */
experiment_printer *diff_check_request(const struct request *request,
                                       experiment_printer *print_page);
/* Prints where the request says, and returns the exit status that the gates call for. */
int diff_print(const struct experiment *experiment, experiment_printer *print);

#endif
