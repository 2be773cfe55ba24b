/* Splitting events into groups that the PMU can run. */
#ifndef THREADSTAT_SCHEDULE_H
#define THREADSTAT_SCHEDULE_H

#include "counters/machine.h"
#include "counters/plan.h"

/* The caller fills all but `parts` and `part_count`. */
struct schedule {
    struct plan *plan;
    struct arena *arena;
    const struct event_recipe *recipes;               /* for each event of the plan */
    const struct machine_pmu *pmu;                    /* NULL if no event needs it */
    int (*try_group)(const struct plan_group *group); /* as trial_of_group */
    struct schedule_part *parts;
    size_t part_count;
};

/* Takes in the SOURCE_KERNEL events, and makes room for the plan's groups. False without memory. */
bool schedule_start(struct schedule *schedule);

/* Puts all SOURCE_PAPI events into the first group. Returns it, or NULL if they do not fit. */
struct plan_group *schedule_papi_events(struct schedule *schedule);
/* Takes that group away again. */
void schedule_undo(struct schedule *schedule);

/*
 * Places the SOURCE_KERNEL events. Those in one pair of braces or in one metric run together if
 * they fit. What fits nowhere becomes missing.
 */
void schedule_kernel_events(struct schedule *schedule, const struct settings *settings);

#endif
