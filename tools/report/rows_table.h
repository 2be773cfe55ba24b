#ifndef THREADSTAT_ROWS_TABLE_H
#define THREADSTAT_ROWS_TABLE_H

#include "tools/report/contents.h"

/* One view of the report as a table: its rows, the total and what lies outside the threads. */
void print_rows_table(const struct report *report, const struct view *view, struct page *page);

#endif
