/* Finding the shim, and getting it into the programs that we start. */
#ifndef THREADSTAT_RUN_SHIM_H
#define THREADSTAT_RUN_SHIM_H

#include <stdbool.h>

/*
 * Takes any shim and any run in progress out of the environment, and puts our shim in if `preload`.
 * Returns false after a message.
 */
bool shim_prepare_environment(bool preload);

void must_set_variable(const char *name, const char *value);

#endif
