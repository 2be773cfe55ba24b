/* Events that a file defines by formulas over others, with alternatives for different CPUs. */
#ifndef THREADSTAT_DEFINED_EVENTS_H
#define THREADSTAT_DEFINED_EVENTS_H

#include "counters/name_match.h"
#include "counters/spec.h"

/*
 * Takes the first of the event's definitions that can be counted on this kind of core: a hybrid
 * CPU's perf type, or 0. If there is none, the problem is that of the last one for this CPU, and
 * `culprit` is the name in it that failed, or NULL.
 */
struct name_match defined_event_find(const struct name_search *search,
                                     const struct event_request *event, uint32_t core_type,
                                     struct event_recipe *recipe, const char **culprit);

#endif
