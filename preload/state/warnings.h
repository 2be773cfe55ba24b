/* This process's warnings, such as of a mistake with regions, each once. Async-signal-safe. */
#ifndef THREADSTAT_WARNINGS_H
#define THREADSTAT_WARNINGS_H

#include <stddef.h>

/* Under the state lock. */
void warnings_note(const char *printable);
/* In a forked child. */
void warnings_forget(void);

/* With the state lock alone. */
const char *const *warnings_list(size_t *length);

#endif
