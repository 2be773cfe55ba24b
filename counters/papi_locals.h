/*
 * PAPI's thread-local variables. Left alone, the loader would make them in each thread with the
 * program's malloc. That gives an idle thread an arena of 64 MB, and a fork in that moment leaves
 * the child a heap that is half changed. So they live among our own thread-local variables.
 */
#ifndef THREADSTAT_PAPI_LOCALS_H
#define THREADSTAT_PAPI_LOCALS_H

#include <stdbool.h>

/* Call it before the library's first function. Returns false if they do not fit. */
bool papi_locals_install(void *library);

#endif
