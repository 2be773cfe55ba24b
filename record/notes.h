/* Saying which counts are missing or uncertain, and why. Async-signal-safe. */
#ifndef THREADSTAT_NOTES_H
#define THREADSTAT_NOTES_H

#include "record/exit_totals.h"
#include "record/page.h"

enum { NOTES_NAMED_EVENTS = 1, NOTES_GROUP_EVENTS = 2 };

/*
 * One line for each reason why events of the plan cannot be counted. `which` holds NOTES_ bits.
 * The lines are not wrapped, so that grep finds them.
 */
void notes_add_uncounted(struct text *text, const char *prefix, const struct plan *plan,
                         unsigned which);
/* The same as paragraphs under a table. */
void notes_print_uncounted(const struct page *page, const struct plan *plan, unsigned which);
/* Why some threads lack a count, how much of the time the estimates cover, and so on. */
void notes_print_doubts(const struct page *page, const struct plan *plan,
                        const struct exit_totals *totals);
/* The events that are counted once for the process. */
void notes_print_components(const struct page *page, const struct plan *plan,
                            const struct value *values);

#endif
