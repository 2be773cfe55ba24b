/* The perf events that sample the program counter, and their records in order of time. */
#ifndef THREADSTAT_WATCHER_PROFILE_EVENTS_H
#define THREADSTAT_WATCHER_PROFILE_EVENTS_H

#include "tools/watcher/code_map.h"
#include "tools/watcher/watch.h"

struct profile_record {
    enum {
        PROFILE_SAMPLE,
        PROFILE_KERNEL_SAMPLE,
        PROFILE_LOSS, /* `count` records */
        PROFILE_THROTTLE,
        PROFILE_MAPPING,
        PROFILE_FORK,
        PROFILE_EXEC,
        PROFILE_EXIT,
    } kind;
    pid_t pid, tid;
    pid_t parent_pid; /* of a fork; `pid` itself for a new thread */
    uint64_t time_ns;
    uint64_t address; /* of a sample */
    uint64_t count;   /* that a sample stands for */
    struct mapping mapping;
};

/* Returns NULL, after a warning, if this machine cannot sample what the settings name. */
struct profile_events *profile_events_new(struct watch *watch);
void profile_events_free(struct profile_events *events);

/* The column that the samples estimate. */
const char *profile_events_column(const struct profile_events *events);
/* Whether that column also counts in the kernel, where we may not sample. */
bool profile_events_miss_kernel(const struct profile_events *events);

/* Samples the thread and all that it starts. A `tid` of 0 is the caller's next exec'd child. */
void profile_events_cover(struct profile_events *events, pid_t tid);

typedef void profile_visitor(void *context, const struct profile_record *record);
void profile_events_read(struct profile_events *events, profile_visitor *visit, void *context);

#endif
