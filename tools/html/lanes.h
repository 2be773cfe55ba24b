/* The lifetimes of a view's rows, each with its CPU time inside. */
#ifndef THREADSTAT_LANES_H
#define THREADSTAT_LANES_H

#include "tools/html/sections.h"

enum { MOST_LANES = 48 };

struct lanes {
    const struct view *view;
    struct axis axis;
    struct lane *items; /* one more than `count`: the last is of all other rows */
    size_t count;
    size_t wrapper_count; /* processes that are left to the last lane, since they only wait */
    struct map by_identity;
};

/* For a finished view by thread or name, or the whole tree by process. Then feed it, and print it
 * once. */
void lanes_choose(struct lanes *lanes, const struct view *view);
void lanes_add(struct lanes *lanes, const struct thread *thread, const struct gains *gains);
void lanes_print(struct lanes *lanes, const struct pictures *pictures);
void lanes_release(struct lanes *lanes);

#endif
