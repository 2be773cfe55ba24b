/* The `top` subcommand. */
#ifndef THREADSTAT_TOP_H
#define THREADSTAT_TOP_H

int command_top(int argc, char **argv);

#endif
