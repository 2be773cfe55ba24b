/*
 * A stack and a text buffer of our own. The program's stack may be 16 KB, or a signal stack that is
 * smaller still. Workspaces are pooled, so their number follows the threads that are busy in the
 * shim, not those that are alive. Async-signal-safe.
 */
#ifndef THREADSTAT_WORKSPACE_H
#define THREADSTAT_WORKSPACE_H

#include "base/text.h"

/* Holds the longest line that the limits on events and arguments allow. */
enum { WORKSPACE_TEXT_SIZE = 768 * 1024 };

/* Call with signals blocked. Returns false, without running `job`, if memory has run out. */
bool workspace_run(void (*job)(void *argument, struct text *scratch), void *argument);

#endif
