/* What went wrong while loading settings, and where. */
#ifndef THREADSTAT_MISTAKES_H
#define THREADSTAT_MISTAKES_H

#include <stdbool.h>

#include "base/spelling.h"
#include "config/settings.h"

struct place {
    const char *name; /* a file, a variable or a flag */
    int line;         /* 0 if it is not a line of a file */
};

struct mistakes {
    const struct settings_sources *sources;
    int count;
    bool out_of_memory;
};

/* The message is the strings in turn. Each is made printable, and a long one is shortened. */
#define MISTAKE(mistakes, place, ...) \
    mistakes_add(mistakes, place, (const char *const[]){__VA_ARGS__, NULL})
void mistakes_add(struct mistakes *mistakes, struct place place, const char *const *strings);

/* Says that the typed word is no known `kind`, with the nearest name or else with `advice`. */
void mistakes_add_unknown(struct mistakes *mistakes, struct place place, const char *kind,
                          const struct spelling *spelling, const char *advice);

/* Returns its argument, after noting a NULL. */
void *mistakes_check_memory(struct mistakes *mistakes, void *memory);

#endif
