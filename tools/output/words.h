/* Values and sentences for people. */
#ifndef THREADSTAT_WORDS_H
#define THREADSTAT_WORDS_H

#include <stdio.h>

#include "tools/model/columns.h"

enum unit { UNIT_COUNT, UNIT_TIME, UNIT_RATIO, UNIT_PERCENT, UNIT_CHANGE, UNIT_NOISE };

/* Returned by value, so that several can stand in one printf. */
struct words {
    char text[64];
};

static inline enum unit unit_of(bool is_time, bool is_metric)
{
    return is_time ? UNIT_TIME : is_metric ? UNIT_RATIO : UNIT_COUNT;
}

static inline enum unit unit_of_column(const struct column *column)
{
    return unit_of(column->is_time, column->kind == COLUMN_METRIC);
}

/* `1.23s`, `~4.56M`, `120+`, or `-` if it is missing. */
struct words words_value(struct figure value, enum unit unit);
struct words words_time(double ns);
struct words words_percent(double fraction);
/* `1 thread`, `2 processes` */
struct words words_count(size_t count, const char *noun);

/* Where text for people goes. */
struct page {
    FILE *stream;
    size_t width;
    bool colour;
    unsigned marks_shown;
};

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_WARNING, STYLE_WORSE, STYLE_BETTER };

/* As wide as the terminal, or else 100 columns. */
struct page page_on(FILE *stream);
/* The text must be printable. */
void page_print_styled(const struct page *page, enum style style, const char *text);
/* Users' text, wrapped, with `lead` before its first line and as many spaces before the others. */
void page_print_paragraph(const struct page *page, enum style style, const char *lead,
                          const char *text);
/* Users' text, cut to one line. */
void page_print_line(const struct page *page, enum style style, const char *text);
/* Explains the marks that the page has shown. */
void page_print_legend(const struct page *page);

/* Cuts printable text to `width` columns, at least 3, ending it in "..." if it was longer. */
void cut_to_width(char *printable, size_t width);

#endif
