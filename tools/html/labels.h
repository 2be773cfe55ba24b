/* How a row is named and coloured, in every picture of a report. */
#ifndef THREADSTAT_HTML_LABELS_H
#define THREADSTAT_HTML_LABELS_H

#include "tools/html/sections.h"

/* The CSS class that gives a layer its colour and texture. */
const char *layer_class(size_t layer);
/* That of a row's role, if it has only one. */
const char *row_class(const struct pictures *pictures, const struct view *view,
                      const struct row *row);

/* The row's name, and what tells it from others of that name: its file, id, rank or size. */
void label_print(FILE *page, const struct view *view, const struct row *row);
/* Starts a row of a table of bars with that label. */
void label_print_heading(FILE *page, const struct view *view, const struct row *row);

/* The rows of a view BY_RANK that are ranks, in the order of their numbers. Free the result. */
const struct row **ranks_in_order(const struct view *view, size_t *count);

#endif
