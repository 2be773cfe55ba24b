/* Saying which counts are missing or uncertain, and why. Async-signal-safe. */
#ifndef THREADSTAT_NOTES_H
#define THREADSTAT_NOTES_H

#include "record/tally.h"

enum { NOTES_NAMED_EVENTS = 1, NOTES_GROUP_EVENTS = 2 };

/* One line for each reason why events of the plan cannot be counted. `which` holds NOTES_ bits. */
void notes_add_uncounted(struct text *text, const char *prefix, const struct plan *plan,
                         unsigned which);
/* The marks in the table, and the reasons why some threads lack a count. */
void notes_add_gaps(struct text *text, const struct plan *plan, const struct tally_row *total);
/* The events that are counted once for the process. */
void notes_add_components(struct text *text, const struct plan *plan, const struct value *values);

#endif
