/* Users' text on the command's pages. */
#ifndef THREADSTAT_WORDS_H
#define THREADSTAT_WORDS_H

#include "record/page.h"
#include "record/words.h"

/* As wide as the terminal, or else 100 columns. */
struct page page_on(FILE *stream);
/* Users' text, wrapped, with `lead` before its first line and as many spaces before the others. */
void page_print_paragraph(const struct page *page, enum style style, const char *lead,
                          const char *text);
/* Users' text, cut to one line. */
void page_print_line(const struct page *page, enum style style, const char *text);

#endif
