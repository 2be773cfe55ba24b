/* What each thread did in the last few periods, and in all. */
#ifndef THREADSTAT_ACTIVITY_H
#define THREADSTAT_ACTIVITY_H

#include "tools/timeline/gains.h"
#include "tools/top/recent.h"
#include "tools/view/view.h"

enum { HISTORY_PERIODS = 20 };

/* Set `model`, and zero the rest. */
struct activity {
    struct model *model;
    int64_t period_ns; /* 0 until a thread is seen; then whole intervals, and at least a second */

    struct recent recent;

    struct gain_meter meter;
    struct map by_serial; /* the threads that have not ended */
    struct actor **ended;
    size_t ended_size;
    struct map by_role; /* those of `ended` that take in others */
    int64_t swept_period;
};

/* An observer's on_reading. */
void activity_take_reading(void *activity, const struct thread *thread);
void activity_release(struct activity *activity);

struct activity_query {
    int64_t period;  /* the one that is shown, counted from the run's start */
    int64_t span_ns; /* its length, which is less than the usual one while the first goes on */
    bool totals; /* counts since the start, of all threads; else in the period, of recent ones */
    size_t history_column;
    bool run_has_ended; /* so a thread that has not was killed */
};

/* Behind the model's columns, a view that activity_fill feeds has these. */
enum { EXTRA_MERGED, EXTRA_RUNNING, EXTRA_HISTORY, EXTRAS = EXTRA_HISTORY + HISTORY_PERIODS };

void activity_fill(const struct activity *activity, struct activity_query query, struct view *view);
/* One of those, of a row. */
struct column_sum activity_extra_sum(const struct view *view, const struct row *row, size_t extra);
int64_t activity_extra(const struct view *view, const struct row *row, size_t extra);
/* The threads of a row, whether or not they have ended. */
int64_t activity_threads(const struct view *view, const struct row *row);

#endif
