/* Tables of figures, which the page's script sorts and searches. */
#ifndef THREADSTAT_HTML_TABLES_H
#define THREADSTAT_HTML_TABLES_H

#include "record/table.h"

struct table_order {
    size_t body_rows;    /* the rows from here on are totals, and stay last */
    const char *heading; /* of the column that the rows come sorted by, or NULL */
    bool is_ascending;
    bool is_grouped; /* bold rows head groups of others, so there is no sorting */
};

/* The table must keep values. It is released. */
void html_table(FILE *page, struct table *table, struct table_order order);
/* Before a table that lacks some rows: says so, and how to get them. */
void html_note_folding(FILE *page, size_t shown, size_t all, const char *remedy);

#endif
