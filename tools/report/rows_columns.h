/* Which columns the table of a view's rows has. rows_table.c fills them. */
#ifndef THREADSTAT_ROWS_COLUMNS_H
#define THREADSTAT_ROWS_COLUMNS_H

#include "record/table.h"
#include "tools/report/contents.h"

/* What a column of the table shows. */
enum content {
    SHOW_TID,
    SHOW_PID,
    SHOW_RANK,
    SHOW_HOST,
    SHOW_LIBRARY,
    SHOW_THREADS,
    SHOW_CALLS,
    SHOW_SAMPLES,
    SHOW_FILE,
    SHOW_ELAPSED,
    SHOW_COMPUTE,
    SHOW_MPI,
    SHOW_MPI_SHARE,
    SHOW_COUNT,
    SHOW_SHARE,
    SHOW_MIN,
    SHOW_MEAN,
    SHOW_MAX,
    SHOW_MAX_OVER_MEAN,
    SHOW_WAIT,
    SHOW_SAVING,
    SHOW_CPUS,
    SHOW_LAST_CPU,
    SHOW_NODE,
    SHOW_ENDING,
    SHOW_COMMAND,
};

struct field {
    enum content content;
    const struct column *column;
};

struct rows_table {
    const struct report *report;
    const struct view *view;
    bool every_column;
    struct table table;
    struct field *fields;
    size_t field_count;
};

/* Adds the columns to the table, and a field for each but the first, which holds the labels. */
void rows_choose_columns(struct rows_table *builder);
/* Whether the rows of such a grouping have a value for the field. */
bool field_fits(const struct field *field, enum grouping by);

#endif
