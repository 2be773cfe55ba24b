/* The regions that a program names itself. Each call reads the counters, so they are exact. */
#ifndef THREADSTAT_NAMED_H
#define THREADSTAT_NAMED_H

#include "preload/api/errors.h"
#include "preload/regions/lines.h"

enum { NAMED_BUCKETS = 512 };

/* Those of one thread. Set the first three, and zero the rest. */
struct named_regions {
    struct counter_view *view;
    struct error_message *error;
    struct reading *now; /* scratch */

    struct named_region *innermost;
    struct named_region *latest_begun;
    size_t count;
    uint64_t refused_depth; /* begins past a limit, whose ends are still to come */
    _Atomic(struct named_region *) first;
    struct named_region *last;
    struct named_region *buckets[NAMED_BUCKETS];
};

/*
 * The caller has entered the view, and these leave it: a return is slow after a system call, and so
 * the caller can jump here. They return 0 or a THREADSTAT_ERROR.
 */
int named_regions_begin(struct named_regions *regions, const char *name);
int named_regions_end(struct named_regions *regions, const char *name);

/* In a forked child: starts from zero. What was open stays so. */
void named_regions_restart(struct named_regions *regions);
void named_regions_write(const struct named_regions *regions, struct region_writer *writer);

#endif
