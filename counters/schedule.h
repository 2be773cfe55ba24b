/* Splitting events into groups that the PMU can run. */
#ifndef THREADSTAT_SCHEDULE_H
#define THREADSTAT_SCHEDULE_H

#include "counters/plan.h"

/* The plan's `groups` has room for a group for each event, and one more. */
struct schedule {
    struct plan *plan;
    struct arena *arena;
    const struct event_recipe *recipes; /* for each event of the plan */
    /* As kernel_try_group: -EBUSY if it opens but does not run. */
    int (*try_group)(const struct plan *plan, const struct plan_group *group);
    bool placed[SETTINGS_MAX_EVENTS];
};

/* Puts all SOURCE_PAPI events into one new group. Returns it, or NULL if they do not fit. */
struct plan_group *schedule_papi_events(struct schedule *schedule);

/* Places the SOURCE_KERNEL events, each metric's together if it can. What fits nowhere is missing.
 */
void schedule_kernel_events(struct schedule *schedule, const struct settings *settings);

#endif
