/* Gathers the events and metrics that settings and groups ask for, each once. */
#ifndef THREADSTAT_SELECTION_H
#define THREADSTAT_SELECTION_H

#include "config/mistakes.h"
#include "config/settings.h"

struct selection {
    struct settings *settings;
    struct arena *arena;
    struct mistakes *mistakes;
    struct definition *definitions; /* one for each of the settings' metrics */
    bool events_overflowed;
    bool metrics_overflowed;
};

/* Returns false if memory ran out. */
bool selection_start(struct selection *selection);
/* Both keep their strings. `group` is NULL for the user's own choice, which is the stronger. */
void selection_add_event(struct selection *selection, const char *name, const char *group,
                         struct place place);
void selection_add_metric(struct selection *selection, const char *name, const char *text,
                          const char *group, struct place place);
/* Puts each metric in terms of events and OS columns, and adds the events that it needs. */
void selection_finish(struct selection *selection);

#endif
