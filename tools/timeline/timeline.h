/* Each count of a run over time, split among its busiest roles. */
#ifndef THREADSTAT_TIMELINE_H
#define THREADSTAT_TIMELINE_H

#include "tools/timeline/curve.h"
#include "tools/view/view.h"

/* Layer NAMED_LAYERS holds all other roles. */
enum { NAMED_LAYERS = 6, LAYERS };

struct layered_count {
    struct curve layers[LAYERS];
    struct curve estimated; /* how much of all the layers is an estimate */
};

struct timeline {
    const struct view *view; /* finished, and BY_NAME */
    struct axis axis;
    int64_t resolution_ns; /* the interval, or 0 if there are too few to show phases */
    const struct row *roles[NAMED_LAYERS];
    size_t role_count;
    struct layered_count *counts; /* by column */
};

/* Sees the gains of each thread that passes the filter. Either function may be NULL. */
struct gain_observer {
    void *context;
    void (*on_gains)(void *context, const struct thread *thread, const struct gains *gains);
    void (*on_thread)(void *context, const struct thread *thread);
};

/*
 * Reads the run again: only a finished view of its roles knows how long it is and which roles
 * matter, and so memory need not grow with the samples. The observer's threads are of another
 * model, with the same columns at the same indexes and perhaps more.
 */
void timeline_read(struct timeline *timeline, const struct run_entry *run, const struct view *roles,
                   const struct column *focus, struct gain_observer observer);
void timeline_release(struct timeline *timeline);

size_t timeline_layer_of_role(const struct timeline *timeline, const char *role);
/* Of all threads in one bin: a metric, or a count as rate_for_people gives it. */
struct figure timeline_value(const struct timeline *timeline, const struct column *column,
                             size_t bin);

/* A time's rate becomes a number of cores or threads, and any other count's is per second. */
double rate_for_people(const struct column *column, double per_ns);

#endif
