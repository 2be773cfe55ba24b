/*
 * A table that fits its page, if need be in several blocks that each repeat the first column.
 * Columns without a value are left out, and so are optional ones that would need another block.
 */
#ifndef THREADSTAT_OUTPUT_GRID_H
#define THREADSTAT_OUTPUT_GRID_H

#include "tools/output/words.h"

enum grid_role {
    GRID_NUMBER,
    GRID_TEXT,
    GRID_REMARK, /* last in the table; it takes whatever room is left */
    GRID_NAMED,  /* a number that was asked for, and is shown even if it is always missing */
};

struct cell {
    char *text;
    size_t tail; /* columns of marks behind the number, which hang out so that digits line up */
    struct value value; /* missing for text */
    enum unit unit;
    enum style style;
};

struct grid_column {
    char *heading;
    enum grid_role role;
    unsigned spare;
    struct cell *cells;
    size_t cell_count;
    size_t width, tail;
    bool has_value; /* or was asked for */
    bool shown;
};

/* Zero-initialise to start. */
struct grid {
    struct grid_column *columns;
    size_t column_count;
    enum style *row_styles;
    size_t row_count;
    size_t next_column;
};

/* Room goes to the columns in order of `spare`, to equals together. Those with 0 always stay. */
void grid_add_column(struct grid *grid, const char *heading, enum grid_role role, unsigned spare);
/* Starts a row, whose cells are then added from left to right. */
void grid_add_row(struct grid *grid, enum style style);
void grid_add_text(struct grid *grid, const char *text);
void grid_add_value(struct grid *grid, struct value value, enum unit unit);
/* Starts a row that stands for `count` others. */
void grid_add_more(struct grid *grid, size_t count);
/* Of the cell that was added last. */
void grid_style_cell(struct grid *grid, enum style style);
/* Prints a blank line and the table, and releases it. */
void grid_print(struct grid *grid, struct page *page);
void grid_release(struct grid *grid);

bool grid_column_is_text(const struct grid_column *column);

#endif
