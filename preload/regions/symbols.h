/* Function names from a module's file. dladdr knows only those that it exports. */
#ifndef THREADSTAT_REGION_SYMBOLS_H
#define THREADSTAT_REGION_SYMBOLS_H

#include "base/text.h"
#include "preload/state/modules.h"

/* Adds `name` or `name+0x1f`, or returns false. Under the state lock, and async-signal-safe. */
bool symbols_add_name(struct text *text, struct code_place place);

/*
 * Whether the file defines a function whose name passes the test, exported or not. Under the state
 * lock, on a workspace.
 */
typedef bool name_test(void *context, const char *name);
bool symbols_find_function(const char *path, name_test *test, void *context);

#endif
