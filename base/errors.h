/* What an errno means. strerror translates, and may allocate to do so. Async-signal-safe. */
#ifndef THREADSTAT_ERRORS_H
#define THREADSTAT_ERRORS_H

#include "base/text.h"

/* NULL if we have no words for it. */
const char *error_meaning(int negative_errno);
/* Adds the meaning, or else the number. */
void text_add_error(struct text *text, int negative_errno);

#endif
