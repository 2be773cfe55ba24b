/* The settings that are lists: events, groups and patterns. */
#ifndef THREADSTAT_LISTS_H
#define THREADSTAT_LISTS_H

#include "config/settings_file.h"

/* Adds the events and the groups in `lists`, on behalf of `group` or NULL. */
void loader_select(struct loader *loader, const struct list lists[KEY_LIST_COUNT],
                   const char *group);
void loader_add_group(struct loader *loader, const char *name, struct place place);
struct string_list loader_split_patterns(struct loader *loader, const struct list *list);

#endif
