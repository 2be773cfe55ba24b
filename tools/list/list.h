/* The `list` subcommand: what this user can count here, found by trying. */
#ifndef THREADSTAT_LIST_H
#define THREADSTAT_LIST_H

int command_list(int argc, char **argv);

#endif
