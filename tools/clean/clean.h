/* The `clean` subcommand. */
#ifndef THREADSTAT_CLEAN_H
#define THREADSTAT_CLEAN_H

int command_clean(int argc, char **argv);

#endif
