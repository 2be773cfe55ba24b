/* Reading an environment array. Programs such as bash replace getenv, so the shim avoids it. */
#ifndef THREADSTAT_ENVIRONMENT_H
#define THREADSTAT_ENVIRONMENT_H

#include <stddef.h>

/* The value in a `NAME=value` entry if the name is `name`, else NULL. */
const char *environment_entry_value(const char *entry, const char *name);
/* The value of `name`, or NULL. `environment` may be NULL. */
const char *environment_get(char *const *environment, const char *name);

size_t environment_count(char *const *environment);

#endif
