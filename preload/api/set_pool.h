/* The memory of counter sets, and their handles. A stale handle finds nothing. */
#ifndef THREADSTAT_SET_POOL_H
#define THREADSTAT_SET_POOL_H

#include "preload/api/api.h"

struct set_content {
    size_t length;
    uint16_t columns[THREADSTAT_MAX_SET_LENGTH];
    unsigned os_columns;
    uint64_t runner; /* its thread's id, or 0 when stopped */
    unsigned runner_forks;
    bool written;                               /* since it stopped */
    int64_t offsets[THREADSTAT_MAX_SET_LENGTH]; /* what was written */
};

struct set {
    struct set_content content;
    struct reading *reading; /* running: the view at its zero; stopped: what it counted */
    atomic_int handle;       /* negative while it is free */
    struct set *next_free;
};

/* An empty set, or NULL with the cause in `error`. */
struct set *set_pool_take(struct api_thread *caller, int *error);
void set_pool_give_back(struct set *set);
struct set *set_pool_find(threadstat_set handle);

#endif
