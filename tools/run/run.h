/* The `run` subcommand. */
#ifndef THREADSTAT_RUN_RUN_H
#define THREADSTAT_RUN_RUN_H

int command_run(int argc, char **argv);

#endif
