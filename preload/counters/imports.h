/* Redirecting the calls that one loaded library makes to others. */
#ifndef THREADSTAT_IMPORTS_H
#define THREADSTAT_IMPORTS_H

#include <stdbool.h>

/* `library` is a handle that was opened with RTLD_NOW. Returns whether it imports `name`. */
bool imports_replace(void *library, const char *name, void *replacement);

#endif
