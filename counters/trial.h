/* Finding out whether the kernel lets this user count an event. */
#ifndef THREADSTAT_TRIAL_H
#define THREADSTAT_TRIAL_H

#include "config/settings.h"
#include "counters/spec.h"

struct trial {
    int error;                          /* 0 or a negative errno */
    const struct counter_spec *refused; /* with an error */
};

/* Settles the modes of the recipe's terms, and opens each once. It may be repeated. */
struct trial trial_of_recipe(struct event_recipe *recipe, enum domain domain);

#endif
