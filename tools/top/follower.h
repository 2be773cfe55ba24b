/* Following one run of a record as it grows. */
#ifndef THREADSTAT_FOLLOWER_H
#define THREADSTAT_FOLLOWER_H

#include "tools/report/request.h"
#include "tools/top/activity.h"

/* Zero-initialise to start. It must not move. */
struct follower {
    struct model *model;
    struct activity activity;
    int64_t now_ns; /* in the run's time, as of the last read */
    bool has_ended;

    const struct request *request;
    const struct run_entry *run; /* or NULL */
    bool is_outdated;            /* lines that it has read were taken back */
    struct reader reader;
    const char *directory; /* or NULL */
    char *prefix;
    int64_t clock_offset_ns; /* from our monotonic clock to the run's time */
};

/* The files of the run that appear in `directory` are read too. The texts must outlive it. */
void follower_start(struct follower *follower, const struct request *request, const char *run,
                    const char *directory);
/* Takes a run as the catalog has it, before the first read. Returns 0, or -1 after a message. */
int follower_adopt(struct follower *follower, const struct run_entry *run);
/* Reads what the record has gained. May replace the model. Returns 0, or -1 after a message. */
int follower_read(struct follower *follower);
/* The latest period whose samples are all in, or -1. */
int64_t follower_period(const struct follower *follower);
/* Until there is such a period: how much of the first has samples, or 0. */
int64_t follower_first_span_ns(const struct follower *follower);
void follower_release(struct follower *follower);

#endif
