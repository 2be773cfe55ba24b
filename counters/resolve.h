/* Making a plan: from names to recipes, and from recipes to the sources that can count them. */
#ifndef THREADSTAT_RESOLVE_H
#define THREADSTAT_RESOLVE_H

#include "counters/plan.h"

enum plan_purpose {
    PLAN_FOR_FIRST_PROCESS, /* also starts the components that count once */
    PLAN_FOR_CHILD,
    PLAN_FOR_WATCHER, /* kernel groups only, since they are opened from outside */
    PLAN_TO_INSPECT,  /* decides as for a first process, but starts nothing; may be repeated */
    PLAN_TO_CHECK,    /* the same, but PAPI is loaded only where the names or `engine` need it */
};

/*
 * Finds each event of the settings and tries it, loading PAPI if a name needs it. Returns 0 or
 * -ENOMEM. Not async-signal-safe, and needs 128 KB of stack.
 */
int plan_resolve(struct plan *plan, struct arena *arena, const struct settings *settings,
                 enum plan_purpose purpose);

#endif
