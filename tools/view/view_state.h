/* What the view's own files share. */
#ifndef THREADSTAT_VIEW_STATE_H
#define THREADSTAT_VIEW_STATE_H

#include "tools/view/packed_threads.h"
#include "tools/view/view.h"

/* A program that fed a row. */
struct row_source {
    struct row *row; /* NULL for a row of one thread */
    uint32_t image;
    unsigned process : 31;
    bool by_main_thread : 1;
};

struct view_state {
    struct map rows_by_key;
    struct row **rows_by_process; /* in its place, for BY_PROCESS */
    size_t process_count;
    struct row *latest_row;
    const struct image *latest_image;
    /* Whether a program's lines are all there shows only at its end, after its rows were fed. */
    struct row_source *sources;
    size_t source_count, distinct_sources;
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

void view_note_source(struct view *view, struct row *row_or_null, const struct thread *thread);
/* Marks the rows that may lack something, and counts each main thread once. */
void view_settle_sources(struct view *view);
void row_mark_thread(struct row *row);

/* The numbers in the names of a role's threads. */
struct name_range *name_range_add(struct name_range *range, const char *role, const char *name);
char *name_range_label(const struct name_range *range, const char *role);

#endif
