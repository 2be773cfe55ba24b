/* The file behind a command, and whether the shim can get into it. */
#ifndef THREADSTAT_RUN_PROGRAM_H
#define THREADSTAT_RUN_PROGRAM_H

#include "base/executable.h"

/* The shell's statuses. */
enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

struct program {
    char *path;
    enum executable_kind kind;
    char *unmeasured; /* what the shim cannot measure and why, or NULL */
};

/* Searches PATH as execvp does. Returns 0, or an exit status after a message. */
int program_find(struct program *program, const char *name);
/* Says why the program did not start, and returns the exit status for that. */
int program_explain_failure(const char *name, int error);
void program_release(struct program *program);

#endif
