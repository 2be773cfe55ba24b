/* The sentence that says which of two sides is faster, and how sure that is. */
#ifndef THREADSTAT_DIFF_HEADLINE_H
#define THREADSTAT_DIFF_HEADLINE_H

#include "tools/diff/side.h"

/* Both sides must have an elapsed time, and one of them repeats. Free the result. */
char *headline_write(const struct side *old, const struct side *new);

#endif
