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

/* On a hybrid CPU, a generic event names the PMU of one kind of core in its upper half. */
enum { GENERIC_PMU_SHIFT = 32 };

/* The perf type of the PMU that counts a hardware event, or 0 if the kernel may choose. */
static inline uint32_t counter_spec_pmu(const struct counter_spec *spec)
{
    return counter_spec_is_generic(spec) ? (uint32_t)(spec->config >> GENERIC_PMU_SHIFT)
                                         : spec->type;
}

/* A generic event in user mode, on the PMU of this type or, with 0, on any. */
static inline struct counter_spec counter_spec_generic(uint64_t event, uint32_t pmu)
{
    return (struct counter_spec){.type = PERF_TYPE_HARDWARE,
                                 .exclude_kernel = true,
                                 .config = event | (uint64_t)pmu << GENERIC_PMU_SHIFT};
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
    uint32_t core_type;   /* on a hybrid CPU, the PMU for its generic terms; or 0 */
    /* NULL, or a part that is added to this one: for another kind of core, or in another group. */
    struct event_recipe *other_core;
};

/* Gets each known name in turn. */
typedef void name_visitor(void *context, const char *name, const char *description);

#endif
