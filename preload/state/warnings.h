/* This process's warnings, such as of a mistake with regions, each once. Async-signal-safe. */
#ifndef THREADSTAT_WARNINGS_H
#define THREADSTAT_WARNINGS_H

#include "base/text.h"

/* Under the state lock. */
void warnings_note(const char *printable);
/* In a forked child. */
void warnings_forget(void);

/* With the state lock alone: as the exit line's field, and as lines under the table. */
void warnings_add_field(struct text *line);
void warnings_add_paragraphs(struct text *text);

#endif
