/* Text for people, in a limited width. Async-signal-safe on a page that has a `text`. */
#ifndef THREADSTAT_RECORD_PAGE_H
#define THREADSTAT_RECORD_PAGE_H

#include <stdio.h>

#include "base/text.h"

enum { PAGE_DEFAULT_WIDTH = 100 };

struct page {
    FILE *stream;
    size_t width;
    bool colour;
    unsigned marks_shown;
    struct text *text; /* if not NULL, it takes the place of the stream */
};

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_WARNING, STYLE_WORSE, STYLE_BETTER };

/* All text that is passed to these must be printable. */

void page_print(const struct page *page, const char *printable);
void page_print_spaces(const struct page *page, size_t count);
void page_print_styled(const struct page *page, enum style style, const char *printable);
/* At most `width` columns, which is at least 3. Returns how many it took. */
size_t page_print_cut(const struct page *page, enum style style, const char *printable,
                      size_t width);
/* The same, but it leaves out the middle, since names often differ only in their ends. */
size_t page_print_name(const struct page *page, enum style style, const char *printable,
                       size_t width);
/* Wrapped, with `lead` before the first line and as many spaces before the others. */
void page_print_wrapped(const struct page *page, enum style style, const char *lead,
                        const char *printable);
/* Explains the marks that the page has shown. */
void page_print_legend(const struct page *page);

/* Cuts text to `width` columns, at least 3, ending it in "..." if it was longer. */
void cut_to_width(char *printable, size_t width);

#endif
