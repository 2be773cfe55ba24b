/* A run's threads or regions, summed into rows as they pass. Renderers only read a view. */
#ifndef THREADSTAT_VIEW_H
#define THREADSTAT_VIEW_H

#include "tools/model/filter.h"

enum grouping { BY_THREAD, BY_NAME, BY_PROCESS, BY_PROGRAM, BY_RANK, BY_HOST, BY_REGION };
enum { GROUPING_COUNT = BY_REGION + 1 };
extern const char *const grouping_names[GROUPING_COUNT];

static inline const char *grouping_heading(enum grouping by)
{
    return by == BY_NAME ? "role" : grouping_names[by];
}

struct region_totals {
    bool is_openmp;
    const char *function; /* or NULL */
    int line;
    int64_t calls; /* of all threads */
    bool unclosed;
    struct sums wait;
    /* In the process where it is largest: the busiest thread's CPU time less the team's mean. */
    struct figure saving_ns;
};

struct leader {
    int64_t cpu_ns, tid;
    char name[];
};

struct row {
    const char *key;   /* the role, program, rank, host or region: the same in another run */
    const char *label; /* after view_finish, such as `GC Thread#0..7`. Not yet printable. */
    const struct image *image; /* of its first thread */
    int64_t tid;               /* likewise */
    int64_t start_ns, end_ns;
    struct sums sums;
    struct region_totals *region; /* for BY_REGION */
    struct leader *leader;        /* for BY_NAME: the thread with the most CPU time, or NULL */
    struct row *parent;           /* after view_show_tree, or NULL */
    uint32_t threads; /* one that calls exec counts once, though it is a member for each program */
    bool is_last_child;
    bool has_main_thread;

    char *text; /* that the key or the label points into, or NULL */
    struct name_range *names;
    uint32_t position, family_size;
};

struct view_options {
    enum grouping by;
    const struct filter *filter; /* or NULL */
    /* A count, a metric, "name", "threads", "calls" or "start"; NULL for the usual order. */
    const char *sort;
    bool reverse;
    size_t top;         /* 0 shows all. Of threads, only about so many are kept. */
    bool read_by_index; /* only through view_row, so that a list of all threads can be packed */
};

struct view {
    struct model *model;
    struct view_options options;
    struct row **rows; /* after view_finish, those that are shown are in order */
    size_t row_count;
    size_t shown_count; /* the first rows */
    struct row rest;    /* the sum of the others. Not for regions, like `total`. */
    size_t rest_count;
    struct row total;
    struct row busiest; /* the thread with the most CPU time; `key` is NULL if there is none */

    struct view_state *state;
};

struct view *view_new(struct model *model, struct view_options options);
void view_free(struct view *view);
/* Lets the model feed the view. Do not free the view while the model still takes lines. */
void view_attach(struct view *view);
/* Or feed it yourself. */
void view_add_thread(void *view, const struct thread *thread);

/* Labels, marks and sorts the rows, once all are in. */
void view_finish(struct view *view);
/* Then, for BY_PROCESS: also shows the ancestors of the shown rows, each above its children. */
void view_show_tree(struct view *view);
/* One of the shown rows. It may be valid only until the next call. */
const struct row *view_row(const struct view *view, size_t index);
/* Whether `sort` is one of the orders that are no column. */
bool view_sorts_by_word(const char *sort);

/* Whether no filter or window leaves anything out, so that the accounts belong beside the rows. */
bool view_is_of_whole_run(const struct view *view);

struct figure view_value(const struct view *view, const struct row *row,
                         const struct column *column);
/* The CPU time of all threads, and of the accounts outside them. */
struct figure view_recorded_cpu(const struct view *view);
/* The part of the command's CPU time that is in no row or account, or 0 if that is little. */
double view_unrecorded_share(const struct view *view);
/* The row's part of the total. */
struct figure view_share(const struct view *view, const struct row *row,
                         const struct column *column);

/* Fills `rows` with at most `most` that have the largest values, in order. Returns how many. */
size_t view_largest(const struct view *view, const struct column *column, const struct row **rows,
                    size_t most);

/* How the sums of a view's rows differ. The threads that have no rank are not a rank. */
struct contrast {
    size_t row_count;
    struct spread spread;
    const struct row *least, *most;
};

struct contrast view_contrast(const struct view *view, const struct column *column);

#endif
