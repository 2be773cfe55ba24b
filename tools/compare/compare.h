/* The `compare` subcommand. */
#ifndef THREADSTAT_COMPARE_COMPARE_H
#define THREADSTAT_COMPARE_COMPARE_H

#include "tools/diff/formats.h"

int command_compare(int argc, char **argv, experiment_printer *print_page);

#endif
