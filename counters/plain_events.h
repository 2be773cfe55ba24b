/* Events that no file defines: every form that `perf stat -e` takes, and then PAPI's names. */
#ifndef THREADSTAT_PLAIN_EVENTS_H
#define THREADSTAT_PLAIN_EVENTS_H

#include "counters/name_match.h"
#include "counters/spec.h"

/* Which core a name is looked up for. */
struct core_choice {
    uint32_t type; /* of one kind of core's PMU on a hybrid CPU, or 0 */
    /* Whether a related CPU's names may stand in. We have checked that only for our own groups. */
    bool may_borrow;
};

/* Loads PAPI if the name is none of perf's. */
struct name_match plain_event_find(const struct name_search *search, const char *name,
                                   struct core_choice core, struct event_recipe *recipe);

#endif
