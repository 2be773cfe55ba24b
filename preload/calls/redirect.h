/* Following the program's modules as they are loaded, to redirect the imports of each. */
#ifndef THREADSTAT_REDIRECT_H
#define THREADSTAT_REDIRECT_H

#include <stdbool.h>

/* Under the state lock, as the process starts. Changes nothing if no call could be of interest. */
void redirect_start(void);

/*
 * Just before the program's dlopen. Returns whether we may call it in the program's place, and so
 * see it return. We may not if the file would be sought in the paths of the caller.
 */
bool redirect_before_dlopen(const char *file, int flags);
/* Each takes in the modules that have come. The second is for just before dlsym and dlclose. */
void redirect_after_dlopen(void);
void redirect_catch_up(void);
/* Whether there has been a dlopen since. */
bool redirect_is_behind(void);

/* Whether the program holds an MPI whose start we cannot see. */
bool redirect_misses_mpi(void);

#endif
