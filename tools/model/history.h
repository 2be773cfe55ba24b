/* What a thread's cumulative readings say about its latest counts, and about a window of time. */
#ifndef THREADSTAT_HISTORY_H
#define THREADSTAT_HISTORY_H

#include "tools/model/model.h"

/* Zero-initialise to start. */
struct history {
    struct column_history *columns;
    size_t size;
    int64_t previous_ns, work_start_ns; /* the previous reading, and the work since then */
    int64_t ready_ns;
    bool sampled;
    bool edge_unknown; /* the thread ran across an edge of the window, with no sample near it */
};

/* The sampler may be late, but not by this much. */
bool skips_a_sample(int64_t span_ns, int64_t interval_ns);
/*
 * When a thread began the work that a reading shows. One that gets no sample has not run, so after
 * a silence its work is recent: in the last interval, or in the `ready_ns` for which it ran or was
 * queued, if that is longer.
 */
int64_t start_of_work(const struct thread *reading, int64_t previous_ns, int64_t ready_ns);
/* The time for which a thread has run or been queued, by these counts. */
int64_t ready_time(struct count cpu, struct count queued);

/* Takes a sample or, if the thread is not incomplete, its last line. */
void history_add(struct history *history, const struct model *model, const struct thread *thread);
/* For each column, the latest value that was read. */
void history_latest(const struct history *history, struct counts *counts);
void history_in_window(const struct history *history, bool finished, struct counts *counts);
void history_release(struct history *history);

#endif
