/* What the view's own files share. */
#ifndef THREADSTAT_VIEW_STATE_H
#define THREADSTAT_VIEW_STATE_H

#include "tools/model/packed_threads.h"
#include "tools/model/view.h"

struct row_source {
    struct row *row;
    const struct image *image;
};

struct view_state {
    struct map rows_by_key;
    /* Whether a program's lines are all there shows only at its end, after its rows were fed. */
    struct row_source *sources;
    size_t source_count;
    const struct row **main_rows; /* by process: where its main thread went last */
    size_t main_row_count;
    struct map teams_by_image; /* of maps, from an OpenMP region's row to its team */
    struct row dropped;        /* threads that can no longer be among the top */
    size_t dropped_count;
    struct packed_threads packed; /* in place of the rows */
    struct row unpacked;
};

void row_release(struct row *row);
void row_merge(struct row *row, const struct row *other);
void view_sort(struct view *view);
void view_sum_rest(struct view *view);

/* The numbers in the names of a role's threads. */
struct name_range *name_range_add(struct name_range *range, const char *role, const char *name);
char *name_range_label(const struct name_range *range, const char *role);

#endif
