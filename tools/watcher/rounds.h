/* A round of polls over the counted threads. It writes the samples, and finds what has ended. */
#ifndef THREADSTAT_WATCHER_ROUNDS_H
#define THREADSTAT_WATCHER_ROUNDS_H

#include "tools/watcher/watch.h"

enum round_kind {
    ROUND_PLAIN,
    ROUND_SAMPLES,
    ROUND_LAST, /* reads everything, however long that takes */
};

/* Zero-initialise to start. */
struct rounds {
    size_t number;
    size_t stale_count;  /* of threads that wanted their details read in the last round */
    uint64_t sampled_ns; /* when a sample was last written */
};

void rounds_poll(struct rounds *rounds, struct watch *watch, enum round_kind kind);

#endif
