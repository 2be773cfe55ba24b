/* How one command's real time follows the values of a variable, overall and by region. */
#ifndef THREADSTAT_DIFF_SCALING_H
#define THREADSTAT_DIFF_SCALING_H

#include "record/table.h"
#include "tools/diff/comparison.h"

/* `--vary NAME=A,B,...` */
struct variable {
    char *name; /* NULL if nothing is varied */
    char **values;
    size_t value_count;
};

struct scaling_point {
    struct summary elapsed;
    struct figure cpu_ns;
    struct speedup speedup; /* over the first value */
    struct figure
        efficiency; /* the speedup over the values' ratio; missing unless they are numbers */
};

struct scaling_row {
    const char *key, *label;
    struct scaling_point *points; /* one for each value */
};

struct scaling {
    const struct variable *variable;
    const char *command;
    struct scaling_row total;
    struct scaling_row **regions; /* the longest first */
    size_t region_count;
};

/* `sides` has one for each value, and must outlive the result. */
void scaling_build(struct scaling *scaling, const struct request *request,
                   const struct variable *variable, const struct side *sides);
void scaling_release(struct scaling *scaling);

typedef void point_visitor(void *context, const struct scaling *scaling,
                           const struct scaling_row *row, size_t value);
/* Each value of the total, and then of each region. */
void scaling_visit(const struct scaling *scaling, point_visitor *visit, void *context);
unsigned scaling_point_marks(const struct scaling_point *point);

/* The table for people, of the total or of one region. */
void scaling_fill_table(const struct scaling *scaling, const struct scaling_row *row,
                        struct table *table);

#endif
