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
    struct defined_event *defined;  /* one for each line that defines an event */
    size_t defined_count;
    unsigned brace_count; /* how many `{a,b}` there were */
    bool definitions_overflowed;
    bool events_overflowed;
    bool metrics_overflowed;
};

/* Returns false if memory ran out. */
bool selection_start(struct selection *selection);
/* These keep their strings. `group` is NULL for the user's own choice, which is the stronger. */
void selection_add_event(struct selection *selection, const char *name, unsigned together,
                         const char *group, struct place place);
/* Adds one more way to count the event. A defined event is counted even if no list names it. */
void selection_define_event(struct selection *selection, const char *name,
                            struct event_definition definition, const char *group,
                            struct place place);
void selection_add_metric(struct selection *selection, const char *name, const char *text,
                          const char *group, struct place place);
/* Puts each metric in terms of events and OS columns, and adds the events that it needs. */
void selection_finish(struct selection *selection);

#endif
