/* What a thread's cumulative readings say about its latest counts, and about a window of time. */
#ifndef THREADSTAT_HISTORY_H
#define THREADSTAT_HISTORY_H

#include "tools/model/model.h"

/* Zero-initialise to start. */
struct history {
    struct column_history *columns;
    size_t size;
    int64_t previous_ns;
    bool sampled;
    bool edge_unknown; /* the thread ran across an edge of the window, with no sample near it */
};

/* Takes a sample or, if the thread is not incomplete, its last line. */
void history_add(struct history *history, const struct thread *thread, const struct window *window);
/* For each column, the latest value that was read. */
void history_latest(const struct history *history, struct counts *counts);
void history_in_window(const struct history *history, bool finished, struct counts *counts);
void history_release(struct history *history);

#endif
