#ifndef THREADSTAT_ROWS_TABLE_H
#define THREADSTAT_ROWS_TABLE_H

#include "record/table.h"
#include "tools/report/contents.h"

/* One view of the report as a table: its rows, the total and what lies outside the threads. */
void fill_rows_table(struct table *table, const struct report *report, const struct view *view,
                     bool every_column);
/* A function's library, cut for a terminal unless `in_full`, and blank if it is the row's name. */
void add_library_cell(struct table *table, const struct row *function, bool in_full);
/* How the rows' lives divide into running, being queued and each kind of wait. May stay empty. */
void fill_waits_table(struct table *table, const struct view *view);
/* The largest functions of each busy role. May stay empty. */
void fill_functions_table(struct table *table, const struct report *report);
/* The events that are not per thread, for each program that has any. */
void fill_process_events_table(struct table *table, const struct report *report);
void fill_repeats_table(struct table *table, const struct repeats *repeats);

#endif
