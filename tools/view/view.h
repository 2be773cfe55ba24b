/* A run's threads or their parts, summed into rows as they pass. Renderers only read a view. */
#ifndef THREADSTAT_VIEW_H
#define THREADSTAT_VIEW_H

#include "record/name_range.h"
#include "tools/model/filter.h"
#include "tools/view/grouping.h"

/* The thread of a group that has the most CPU time. */
struct leader {
    int64_t cpu_ns, tid;
    const struct image *image;
    char name[];
};

/* What a row of parts has besides its counts. */
struct part_totals {
    const char *kind;
    const char *library;  /* of a sampled function, or NULL */
    const char *function; /* that holds an OpenMP region, or NULL */
    int line;
    bool is_openmp;
    bool unclosed;
    int64_t calls; /* of all threads; for sampled functions, the samples */
    /* A region's real time, with its barriers. Threads that are in it side by side count once. */
    struct figure elapsed_ns;
    struct sums wait;
    /* In the process where it is largest: the busiest thread's CPU time less the team's mean. */
    struct figure saving_ns;
    struct leader *late; /* that busiest thread, or NULL */
    struct stay *stays;  /* until view_finish */
    size_t stay_count;
};

/* What a row of several threads has, to judge their balance. */
struct group {
    struct leader *leader; /* for BY_NAME, or NULL */
    int64_t *cpu_times_ns; /* for BY_NAME: one for each thread that has any */
    size_t cpu_time_count;
    int64_t latest_start_ns, earliest_end_ns; /* for BY_NAME, among those threads */
    /* For BY_NAME: they are of different processes, or nothing says what their job is. */
    bool may_differ_in_job;
    struct name_range *names; /* or NULL */
    struct sums peers;        /* for BY_RANK: without the helper threads that are all but idle */
    struct sums mpi_callers;  /* for BY_RANK: of the threads that called MPI; see mpi.h */
};

struct row {
    const char *key;           /* the role, program, rank, host or part: the same in another run */
    const char *label;         /* after view_finish, such as `GC Thread#0..7`. Not yet printable. */
    const struct image *image; /* of its first thread */
    int64_t tid;               /* likewise */
    int64_t start_ns, end_ns;
    struct sums sums;
    struct place place;       /* of its busiest thread */
    struct count peak_rss;    /* the largest of its processes', if it holds them whole */
    struct part_totals *part; /* for a grouping of parts, else NULL */
    struct group *group;      /* for BY_NAME and BY_RANK, else NULL */
    struct view *inner;       /* the second level, whose total is of this row; or NULL */
    struct row *parent;       /* after view_show_tree, or NULL */
    uint32_t threads;         /* one that calls exec counts only in the row of its last program */
    bool is_last_child;
    bool has_main_thread;
    bool has_summed_threads; /* whose own counts the record no longer has */

    char *text; /* that the key or the label points into, or NULL */
    uint32_t position, family_size;
};

struct view_options {
    enum grouping by;
    bool has_second;
    enum grouping second;        /* divides each row. Not parts of another breakdown than `by`'s. */
    const struct filter *filter; /* or NULL */
    /* A count, a metric, "name", "threads", "calls" or "start"; NULL for the usual order. */
    const char *sort;
    bool reverse;
    size_t top;         /* 0 shows all. Of threads, only about so many are kept. */
    size_t second_top;  /* the same, within each row */
    bool read_by_index; /* only through view_row, so that a list of all threads needs no rows */
};

struct view {
    struct model *model;
    struct view_options options;
    const struct view *outer; /* the first level, if this is a row's second; else NULL */
    struct row **rows;        /* after view_finish, those that are shown are in order */
    size_t row_count;
    size_t shown_count; /* the first rows */
    struct row rest;    /* the sum of the others. Like `total`, only if the grouping adds up. */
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
/* The parts that its levels or its filter are about, or BREAKDOWN_NONE. */
enum breakdown view_breakdown(const struct view *view);
/* Whether its counts are of those parts alone, and not of whole threads. */
bool view_is_of_parts(const struct view *view);
/* Whether `sort` is one of the orders that are no column. */
bool view_sorts_by_word(const char *sort);

/* Whether no filter or window leaves anything out, so that the accounts belong beside the rows. */
bool view_is_of_whole_run(const struct view *view);

struct figure view_value(const struct view *view, const struct row *row,
                         const struct column *column);
/* The sums of the threads that work: all, but for a rank's idle helpers. */
const struct sums *row_peers(const struct row *row);
/* Whether a thread does so little that it is no peer of the busiest. */
bool is_idle_beside(int64_t cpu_ns, int64_t busiest_cpu_ns);
/* The same for all the threads of a role. It also holds if they slept nearly all their lives. */
bool is_helper_role(const struct sums *role, int64_t busiest_cpu_ns);
/* Over the row's peers. So is view_value, for a metric of real time. */
struct spread view_spread(const struct row *row, const struct column *column);
/* What the view's rows are ordered by, unless it has a `sort`. */
const struct column *view_usual_column(const struct view *view);
/* The CPU time of all threads, and of the accounts outside them. */
struct figure view_recorded_cpu(const struct view *view);
/* The share of the program's work that is in no row, or 0 if that is little or not asked for. */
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
