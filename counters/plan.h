/* The plan: which source counts each event here, and where its counts lie in a reading. */
#ifndef THREADSTAT_PLAN_H
#define THREADSTAT_PLAN_H

#include "base/packer.h"
#include "config/settings.h"
#include "counters/spec.h"

enum { GROUP_MAX_COUNTERS = 24, PLAN_MAX_CORE_TYPES = 4 };

/* A group's slots in a reading. */
enum { GROUP_ENABLED_NS, GROUP_RUNNING_NS, GROUP_FIRST_COUNT };

enum source {
    SOURCE_NONE,
    SOURCE_PAPI,
    SOURCE_KERNEL,
    SOURCE_OS,        /* the OS columns hold the same count, and perf_event was denied */
    SOURCE_COMPONENT, /* another PAPI component: once for the process, and in no reading */
    SOURCE_COUNT
};

/* Counters that run, and are read, together. */
struct plan_group {
    struct counter_spec *counters;
    size_t counter_count;
    bool on_each_core_type; /* opened once for each, and added up */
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
    size_t papi_slot; /* of the value that PAPI derives */
};

struct plan {
    struct plan_event *events; /* in the order of the settings */
    size_t event_count;
    struct plan_group *groups;
    size_t group_count;
    uint32_t core_types[PLAN_MAX_CORE_TYPES]; /* the PMUs of a hybrid CPU */
    size_t core_type_count;
    unsigned seccomp_filters; /* under which the plan was tried */
    bool uses_papi;           /* in the process that resolved it */
    const char *note;         /* why `engine = papi` was not followed, or NULL */
    size_t slot_count;
    size_t first_papi_slot;
    size_t descriptor_count;
};

static inline size_t group_copy_count(const struct plan *plan, const struct plan_group *group)
{
    return group->on_each_core_type ? plan->core_type_count : 1;
}

enum plan_purpose {
    PLAN_FOR_FIRST_PROCESS, /* also starts the components that count once */
    PLAN_FOR_CHILD,
    PLAN_TO_INSPECT, /* decides as for a first process, but starts nothing; may be repeated */
};

/*
 * Finds each event of the settings and tries it, loading PAPI if a name needs it. Returns 0 or
 * -ENOMEM. Not async-signal-safe, and needs 128 KB of stack.
 */
int plan_resolve(struct plan *plan, struct arena *arena, const struct settings *settings,
                 enum plan_purpose purpose);

/* Writes or reads a plan for the same settings. What is read has no need of PAPI. */
void plan_pack(struct plan *plan, const struct settings *settings, struct packer *packer);

/* Makes a first process's plan into a child's. With `keep_papi`, threads keep their event sets. */
void plan_inherit(struct plan *plan, bool keep_papi);

/* Places the groups in a reading, and parses the formulas. Returns false if one is damaged. */
bool plan_lay_out(struct plan *plan, struct arena *arena);

/* Every name that perf or PAPI knows here, whether or not it can be counted. Loads PAPI. */
void plan_visit_names(name_visitor *visit, void *context);

/* "papi", "kernel" or "os", or NULL for none. */
const char *source_name(enum source source);

#endif
