/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#ifndef THREADSTAT_COMMANDS_H
#define THREADSTAT_COMMANDS_H

int command_report(int argc, char **argv);
int command_top(int argc, char **argv);
int command_list(int argc, char **argv);
int command_doctor(int argc, char **argv);

#endif
