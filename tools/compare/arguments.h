/* The command line of `compare`. */
#ifndef THREADSTAT_COMPARE_ARGUMENTS_H
#define THREADSTAT_COMPARE_ARGUMENTS_H

#include "tools/compare/rounds.h"
#include "tools/diff/experiment.h"

struct compare_arguments {
    struct experiment experiment; /* its request, rules and variable */
    struct choices choices;
    struct rounds rounds;
    char **commands;
    size_t command_count;
    bool wants_help;
};

/* Returns false after a message. Release them either way. */
bool compare_arguments_read(struct compare_arguments *arguments, int argc, char **argv);
void compare_arguments_release(struct compare_arguments *arguments);
void compare_print_help(void);

#endif
