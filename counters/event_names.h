/* From an event's name to its recipe, by perf's names and then by PAPI's. */
#ifndef THREADSTAT_EVENT_NAMES_H
#define THREADSTAT_EVENT_NAMES_H

#include "counters/name_match.h"
#include "counters/plan.h"

/*
 * Sets the source of an event that has its name: SOURCE_KERNEL with a recipe, SOURCE_COMPONENT, or
 * SOURCE_NONE with the reason. Returns PAPI's code for it, or 0 if it is for no PAPI set.
 */
int event_names_find(const struct name_search *search, struct plan_event *event,
                     struct event_recipe *recipe);

/* Every name that perf or PAPI knows here, whether or not it can be counted. Loads PAPI. */
void event_names_visit(name_visitor *visit, void *context);

#endif
