/* Aligned text in a limited width. Async-signal-safe. */
#ifndef THREADSTAT_GRID_H
#define THREADSTAT_GRID_H

#include "base/text.h"

enum { GRID_WIDTH = 100, GRID_MOST_COLUMNS = 512 };

struct grid {
    size_t rows; /* the headings' row included */
    size_t columns;
    size_t key_columns; /* repeated when the rest must go on in a further block */
    /* Adds printable text. Each cell is asked for more than once. */
    void (*add_cell)(struct text *text, size_t row, size_t column, const void *context);
    const void *context;
};

/* The first column is aligned left and the others right. */
void grid_add(struct text *text, const struct grid *grid);

/* Adds a line, folded at spaces, with its later parts indented. */
void grid_add_paragraph(struct text *text, const char *printable);

#endif
