/*
 * A table that fits its page, if need be in several blocks that each repeat the first column.
 * Columns without a value are left out, and so are optional ones that would need another block.
 * It takes its memory from the kernel, and is async-signal-safe.
 */
#ifndef THREADSTAT_RECORD_TABLE_H
#define THREADSTAT_RECORD_TABLE_H

#include "base/arena.h"
#include "record/page.h"
#include "record/words.h"

enum table_role {
    TABLE_NUMBER,
    TABLE_TEXT,
    TABLE_REMARK, /* last in the table; it takes whatever room is left */
    TABLE_NAMED,  /* a number that was asked for, and is shown even if it is always missing */
};

struct cell {
    const char *text;
    unsigned marks;
    struct figure value; /* missing for text, and unless the table keeps values */
    enum unit unit;
    enum style style;
};

struct table_column {
    char *heading;
    enum table_role role;
    unsigned spare;
    struct cell_chunk *first_chunk, *last_chunk;
    const struct cell_chunk *cursor_chunk;
    size_t cursor;
    size_t width;
    size_t tail;    /* columns of marks behind the numbers, which hang out so that digits line up */
    bool has_value; /* or was asked for */
    bool shown;
};

/* Zero-initialise to start. */
struct table {
    bool keeps_values; /* beside their text; set it before the first row */

    struct table_column *columns;
    size_t column_count;
    enum style *row_styles;
    size_t row_count;
    size_t next_column;
    char *last_cell;
    struct arena memory;
    bool lacks_memory; /* it is then empty, and stays so */
};

/* Room goes to the columns in order of `spare`, to equals together. Those with 0 always stay. */
void table_add_column(struct table *table, const char *heading, enum table_role role,
                      unsigned spare);
/* Starts a row, whose cells are then added from left to right. */
void table_add_row(struct table *table, enum style style);
void table_add_text(struct table *table, const char *text);
void table_add_value(struct table *table, struct figure value, enum unit unit);
/* Starts a row that stands for `count` others. */
void table_add_more(struct table *table, size_t count);
/* Of the cell that was added last. */
void table_style_cell(struct table *table, enum style style);
/* Prints a blank line and the table, and releases it. */
void table_print(struct table *table, struct page *page);
void table_release(struct table *table);

/* For other printers: ends the last row. Then each column gives its cells in turn. */
void table_rewind(struct table *table);
struct cell table_next_cell(struct table_column *column);
bool table_column_is_text(const struct table_column *column);

#endif
