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
    uint64_t config;
    uint64_t config1;
    uint64_t config2;
};

static inline struct counter_spec counter_spec_from(const struct perf_event_attr *attr)
{
    return (struct counter_spec){attr->type,   attr->exclude_user, attr->exclude_kernel, true,
                                 attr->config, attr->config1,      attr->config2};
}

/* The same event, in whatever domain. */
static inline bool counter_spec_same_event(const struct counter_spec *a,
                                           const struct counter_spec *b)
{
    return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
           a->config2 == b->config2;
}

static inline bool counter_spec_is_software(const struct counter_spec *spec, uint64_t config)
{
    return spec->type == PERF_TYPE_SOFTWARE && spec->config == config;
}

/* Whether it takes one of the PMU's few counters. */
static inline bool counter_spec_is_hardware(const struct counter_spec *spec)
{
    return spec->type != PERF_TYPE_SOFTWARE && spec->type != PERF_TYPE_TRACEPOINT;
}

/* Whether the kernel translates it for each kind of core. */
static inline bool counter_spec_is_generic(const struct counter_spec *spec)
{
    return spec->type == PERF_TYPE_HARDWARE || spec->type == PERF_TYPE_HW_CACHE;
}

enum { EVENT_MAX_TERMS = 12 };

/* What an event's name stands for. */
struct event_recipe {
    struct counter_spec terms[EVENT_MAX_TERMS];
    unsigned term_count;
    const char *postfix; /* how to combine the terms, or NULL to add them */
    bool domain_given;   /* by a modifier in the name */
};

/* Gets each known name in turn. */
typedef void name_visitor(void *context, const char *name, const char *description);

#endif
