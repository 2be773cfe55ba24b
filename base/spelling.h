/* Comparing names as people type them, whatever the locale. */
#ifndef THREADSTAT_SPELLING_H
#define THREADSTAT_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

/* Equal but for ASCII letter case. */
bool spelling_same(const char *a, const char *b);
bool spelling_starts_with(const char *name, const char *prefix);

/* Set `typed`, zero the rest, offer each known name, then read `nearest` ("" if none is near). */
struct spelling {
    const char *typed;
    size_t distance;
    char nearest[128];
};

void spelling_offer(struct spelling *spelling, const char *known);

#endif
