/*
 * The first process's standard error as it was at the start. Programs close it before they exit, or
 * put a file of their own in its place. Call under the state lock. Async-signal-safe.
 */
#ifndef THREADSTAT_MESSAGES_H
#define THREADSTAT_MESSAGES_H

#include "base/text.h"

#define MESSAGE_PREFIX "threadstat: "

void messages_open(void);
/* Drops our copy. Messages then appear only while descriptor 2 is still the same file. */
void messages_let_go(void);

void messages_write(const struct text *text);
/* One line, with the prefix. */
void messages_say(const char *printable);

#endif
