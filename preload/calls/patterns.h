/*
 * The patterns of the `functions` setting, and what each has matched in this program. For one
 * thread at a time, on a workspace.
 */
#ifndef THREADSTAT_CALLS_PATTERNS_H
#define THREADSTAT_CALLS_PATTERNS_H

#include "base/text.h"

/* Returns false if memory has run out. */
bool patterns_prepare(void);
bool patterns_match(const char *name);

/* An import of this name has been redirected, or else refused. */
void patterns_note_import(const char *name, bool redirected);
/* Looks in a module's file for what the patterns that have matched nothing may mean. */
void patterns_note_definitions(const char *path, const char *module);

/* Writes a line for each pattern that has news. */
void patterns_write(struct text *scratch);
/* Under the state lock: tells the user of those that have matched nothing, once. */
void patterns_say_unmatched(void);

#endif
