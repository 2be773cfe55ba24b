/* `threadstat list --functions`: the names that the `functions` setting can take for a program. */
#ifndef THREADSTAT_LIST_FUNCTIONS_H
#define THREADSTAT_LIST_FUNCTIONS_H

#include <stdbool.h>

struct function_request {
    const char *program; /* a command, or the path of a program or a library */
    const char *pattern; /* a part of a name, a whole name with * ? and [...], or NULL */
    bool all;            /* also a library's calls to itself, and what cannot be counted */
    bool only_names;
};

/* Returns the command's exit status. */
int list_functions(const struct function_request *request);

#endif
