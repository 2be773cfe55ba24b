/* A counted thread's values, from the best source that it has for each. */
#ifndef THREADSTAT_WATCHER_THREAD_VALUES_H
#define THREADSTAT_WATCHER_THREAD_VALUES_H

#include "tools/watcher/watch.h"

struct thread_values {
    struct value *counts; /* the caller's room for a value for each column */
    uint64_t time_ns;     /* for which they hold */
    bool is_late;         /* the events missed the thread's first work */
    bool is_cut_short;    /* nothing is known of its last work */
};

/* A sample leaves out what was not read this time. A thread's last line estimates it. */
void thread_values_get(struct watched_thread *thread, bool is_sample, struct thread_values *values);

#endif
