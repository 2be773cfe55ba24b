/* Finding out whether the kernel lets this user count an event. */
#ifndef THREADSTAT_TRIAL_H
#define THREADSTAT_TRIAL_H

#include "counters/plan.h"

struct trial {
    int error;                          /* 0 or a negative errno */
    const struct counter_spec *refused; /* with an error */
};

/* Settles the modes of the recipe's terms, and opens each once. It may be repeated. */
struct trial trial_of_recipe(struct event_recipe *recipe, enum domain domain);

/*
 * On a hybrid CPU, makes a recipe of generic events into one part for each kind of core that can
 * count it. Returns false, and changes nothing, if there is none: old kernels cannot be told a
 * kind.
 */
bool trial_spread_over_cores(struct event_recipe *recipe, enum domain domain, struct arena *arena);

/* 0 if the counters run together, -EBUSY if they would if others left the PMU, or another -errno.
 */
int trial_of_group(const struct plan_group *group);

#endif
