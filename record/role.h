/* Threads whose names differ only in a number play one role. Async-signal-safe. */
#ifndef THREADSTAT_ROLE_H
#define THREADSTAT_ROLE_H

#include "base/text.h"

/*
 * Adds the name with '*' for its last number: `GC Thread#7` gives `GC Thread#*`. Earlier numbers
 * name the pool, as in `pool-2-thread-*`. Digits that a letter precedes and more text follows
 * belong to a word, so `C1 Compiler` and `C2 Compiler` differ.
 */
void role_add_name(struct text *text, const char *thread_name);

#endif
