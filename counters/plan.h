/* The plan: which source counts each event here, and where its counts lie in a reading. */
#ifndef THREADSTAT_PLAN_H
#define THREADSTAT_PLAN_H

#include "base/packer.h"
#include "config/settings.h"
#include "counters/spec.h"

enum { GROUP_MAX_COUNTERS = 24 };

/* A group's slots in a reading. */
enum { GROUP_ENABLED_NS, GROUP_RUNNING_NS, GROUP_FIRST_COUNT };

enum source {
    SOURCE_NONE,
    SOURCE_PAPI,
    SOURCE_KERNEL,
    SOURCE_OS,        /* the sum of some OS columns */
    SOURCE_COMPONENT, /* another PAPI component: once for the process, and in no reading */
    SOURCE_COUNT
};

/* One perf_event group: counters that run, and are read, together. */
struct plan_group {
    struct counter_spec *counters;
    size_t counter_count;
    unsigned core_kind; /* on a hybrid CPU, the kind that it runs on, from 1; or 0 for any */
    bool through_papi;
    /* The first counter is task-clock and is never opened: the others' time running equals it. */
    bool clock_is_time;
    size_t first_slot;
    size_t first_descriptor;
};

static inline size_t group_opened_count(const struct plan_group *group)
{
    return group->counter_count - group->clock_is_time;
}

static inline bool group_any_counter(const struct plan_group *group,
                                     bool (*test)(const struct counter_spec *))
{
    for (size_t i = 0; i < group->counter_count; i++) {
        if (test(&group->counters[i]))
            return true;
    }
    return false;
}

struct plan_event {
    const char *name;
    const char *group_name; /* as in struct event_request */
    enum source source;
    const char *missing; /* the cause and the remedy, with SOURCE_NONE */
    bool unknown;        /* no such name: the user's mistake, not the machine's lack */
    size_t group;
    size_t term_count;
    uint8_t terms[EVENT_MAX_TERMS]; /* counters of the group, or OS columns */
    const char *postfix;
    const struct formula *formula;
    size_t papi_slot;      /* of the value that PAPI derives */
    bool one_kind_of_core; /* as in struct event_recipe */
    /* The next part, as in struct event_recipe. It has only a group, terms and a formula. */
    struct plan_event *other_core;
};

/* `reason` is NULL if there was no memory for it. */
static inline void plan_event_set_missing(struct plan_event *event, const char *reason)
{
    event->source = SOURCE_NONE;
    event->missing = reason ? reason : "out of memory";
}

struct plan {
    struct plan_event *events; /* in the order of the settings */
    size_t event_count;
    struct plan_group *groups;
    size_t group_count;
    size_t core_kind_count;   /* 0 unless there are hardware events and the CPU is hybrid */
    unsigned seccomp_filters; /* under which the plan was tried */
    bool uses_papi;           /* in the process that resolved it */
    const char *note;         /* why `engine = papi` was not followed, or NULL */
    bool reads_io;            /* so the OS_IO columns have slots */
    size_t slot_count;
    size_t first_papi_slot;
    size_t descriptor_count;
};

/* Writes or reads a plan for the same settings. What is read has no need of PAPI. */
void plan_pack(struct plan *plan, const struct settings *settings, struct packer *packer);

/* Makes a first process's plan into a child's. With `keep_papi`, threads keep their event sets. */
void plan_inherit(struct plan *plan, bool keep_papi);

/* Places the groups in a reading, and parses the formulas. Returns false if one is damaged. */
bool plan_lay_out(struct plan *plan, struct arena *arena);

/* "papi", "kernel" or "os", or NULL for none. */
const char *source_name(enum source source);

#endif
