/* What the view's own files share. */
#ifndef THREADSTAT_VIEW_STATE_H
#define THREADSTAT_VIEW_STATE_H

#include "tools/util/ranking.h"
#include "tools/view/view.h"

/* A program that fed a row. */
struct row_source {
    struct row *row; /* NULL for a row of one thread */
    const struct image *image;
    bool by_main_thread;
};

struct view_state {
    struct map rows_by_key;
    struct row *latest_row; /* that of `latest_image`, which saves most look-ups */
    const struct image *latest_image;
    /* Whether a program's lines are all there shows only at its end, after its rows were fed. */
    struct row_source *sources;
    size_t source_count, distinct_sources;
    struct map doubtful_programs; /* the names of those that may have lost threads */
    struct map teams_by_image;    /* of maps, from an OpenMP region's row to its team */
    struct map roles_by_rank;     /* of maps, from a role to its sums */
    struct row dropped;           /* threads that can no longer be among the top */
    size_t dropped_count;
    int64_t least_top_cpu_ns; /* in the usual order, a thread with less needs no row; or 0 */
    struct map last_images;   /* by process: where a main thread that called exec is counted */
    struct ranked *list;      /* in place of the rows, with `read_by_index` */
    size_t list_count;
    struct arena list_memory;
    struct row listed_row;     /* the one that was asked for last */
    struct part *chosen_parts; /* room for those of one thread that pass the filter */
    size_t chosen_capacity;
};

/* view_feed.c */
struct row *view_new_row(struct view *view, const char *lasting_key);
void view_fill_row(struct view *view, struct row *row, const struct thread *thread);
void row_add(struct row *row, const struct thread *thread);
void row_merge(struct row *row, const struct row *other);
void row_raise_peak(struct row *row, struct count peak);
void row_release(struct row *row);
/* Replaces `*leader` if the thread has more CPU time. */
void leader_offer(struct leader **leader, const struct thread *thread);

/* view_parts.c */
/* Leaves the thread only the parts of this breakdown that pass the filter. */
void view_choose_parts(struct view *view, struct thread *thread, enum breakdown breakdown);
/* The sum of the thread's parts, in which nested regions count once. Free its `items`. */
struct counts parts_sum(const struct thread *thread);
void view_add_parts(struct view *view, const struct thread *thread);
void view_end_teams(void *view, const struct image *image);
void view_finish_parts(struct view *view);
void part_totals_free(struct part_totals *totals);

/* view_peers.c */
void view_note_rank_role(struct view *view, struct row *rank, const struct thread *thread);
void view_choose_peers(struct view *view);
/* For a row that is a sum of ranks. */
void row_merge_peers(struct row *sum, const struct row *rank);

/* view_list.c */
void view_list_thread(struct view *view, const struct thread *thread);
/* A row with only the names and the ids of an item of the list. */
struct row listed_identity(const void *item);

/* view_order.c */
void view_sort(struct view *view);
void view_sum_rest(struct view *view);

/* view_sources.c */
void view_note_source(struct view *view, struct row *row_or_null, const struct thread *thread);
/* Marks the rows that may lack something, and counts each main thread once. */
void view_settle_sources(struct view *view);
/* Then does the same for a row of one thread. */
void view_settle_thread_row(const struct view *view, struct row *row);

#endif
