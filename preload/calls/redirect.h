/* Finding the imports that are to be counted or watched, and leading them to the trampoline. */
#ifndef THREADSTAT_REDIRECT_H
#define THREADSTAT_REDIRECT_H

#include <stdbool.h>

/* Under the state lock, as the process starts. Changes nothing if no call could be of interest. */
void redirect_start(void);

/*
 * Just before the program's dlopen, dlsym or dlclose: takes in the modules that have come since.
 * We do not see dlopen return, since it must keep its caller to search that one's paths.
 */
void redirect_before_dlopen(int flags);
void redirect_before_dlsym(void);

/* Whether the program holds an MPI whose start we cannot see. */
bool redirect_misses_mpi(void);

#endif
