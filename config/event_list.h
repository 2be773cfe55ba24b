/* A list of events as `perf stat -e` takes it: with `{a,b}` groups, wildcards and `name=`. */
#ifndef THREADSTAT_EVENT_LIST_H
#define THREADSTAT_EVENT_LIST_H

#include "config/ini_file.h"
#include "config/selection.h"

/* Adds the events on these lines, on behalf of `group` or NULL. */
void event_list_select(struct selection *selection, const struct value_line *lines,
                       const char *group);

#endif
