/* What the latest `waits` and `profile` lines say of each running thread. */
#ifndef THREADSTAT_TOP_RECENT_H
#define THREADSTAT_TOP_RECENT_H

#include "tools/model/model.h"

struct recent_work {
    double wait_shares[OS_WAIT_COUNT]; /* of its blocked time */
    bool has_waits;
    const char *function; /* with the most samples, or NULL */
};

/* Zero-initialise to start. */
struct recent {
    struct map by_thread;
    struct map strings;
};

/* Takes any line. */
void recent_take_line(struct recent *recent, const struct json *line);
/* NULL if there has been no such line. */
const struct recent_work *recent_find(const struct recent *recent, const struct process *process,
                                      int64_t tid);
void recent_forget(struct recent *recent, const struct process *process, int64_t tid);
void recent_release(struct recent *recent);

#endif
