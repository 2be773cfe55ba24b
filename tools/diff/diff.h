/* The `diff` subcommand. */
#ifndef THREADSTAT_DIFF_DIFF_H
#define THREADSTAT_DIFF_DIFF_H

int command_diff(int argc, char **argv);

#endif
