/* One counter, as the kernel is asked for it. */
#ifndef THREADSTAT_SPEC_H
#define THREADSTAT_SPEC_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct counter_spec {
    uint32_t type;
    bool exclude_user;
    bool exclude_kernel;
    bool exclude_guest;
    bool exclude_host;
    bool with_guest;  /* the name asked for it, so `exclude_guest` stays off */
    bool not_cpu_pmu; /* per thread but not a core's, such as msr: it knows no modes */
    bool leads_group; /* as Intel's `slots` must, for the top-down events behind it */
    uint32_t bp_type; /* of a breakpoint, whose address is config1 and length config2 */
    uint64_t config;
    uint64_t config1;
    uint64_t config2;
};

static inline struct counter_spec counter_spec_from(const struct perf_event_attr *attr)
{
    return (struct counter_spec){.type = attr->type,
                                 .exclude_user = attr->exclude_user,
                                 .exclude_kernel = attr->exclude_kernel,
                                 .exclude_guest = true,
                                 .bp_type = attr->bp_type,
                                 .config = attr->config,
                                 .config1 = attr->config1,
                                 .config2 = attr->config2};
}

/* The same event, in whatever domain. */
static inline bool counter_spec_same_event(const struct counter_spec *a,
                                           const struct counter_spec *b)
{
    return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
           a->config2 == b->config2 && a->bp_type == b->bp_type;
}

static inline bool counter_spec_is_software(const struct counter_spec *spec, uint64_t config)
{
    return spec->type == PERF_TYPE_SOFTWARE && spec->config == config;
}

static inline bool counter_spec_is_clock(const struct counter_spec *spec)
{
    return counter_spec_is_software(spec, PERF_COUNT_SW_TASK_CLOCK) ||
           counter_spec_is_software(spec, PERF_COUNT_SW_CPU_CLOCK);
}

/* Whether it takes one of the PMU's few counters. */
static inline bool counter_spec_is_hardware(const struct counter_spec *spec)
{
    return spec->type != PERF_TYPE_SOFTWARE && spec->type != PERF_TYPE_TRACEPOINT &&
           spec->type != PERF_TYPE_BREAKPOINT && !spec->not_cpu_pmu;
}

/* Whether the kernel translates it for each kind of core. */
static inline bool counter_spec_is_generic(const struct counter_spec *spec)
{
    return spec->type == PERF_TYPE_HARDWARE || spec->type == PERF_TYPE_HW_CACHE;
}

enum { EVENT_MAX_TERMS = 12, MAX_CORE_TYPES = 4 };

/* What an event's name stands for. */
struct event_recipe {
    struct counter_spec terms[EVENT_MAX_TERMS];
    unsigned term_count;
    const char *postfix; /* how to combine the terms, or NULL to add them */
    bool domain_given;   /* by a modifier in the name */
    bool
        one_kind_of_core; /* the name chose a kind, so the time on other kinds is not its concern */
    bool is_duration;     /* real time, which needs no terms */
    /* On a hybrid CPU, the recipe for the next kind of core, or NULL. Their values are added. */
    struct event_recipe *other_core;
};

/* Gets each known name in turn. */
typedef void name_visitor(void *context, const char *name, const char *description);

#endif
