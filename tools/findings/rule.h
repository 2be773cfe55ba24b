/*
 * What a rule for findings is. A new rule is a file in this directory that defines a `struct rule`,
 * and a row in rules.c.
 */
#ifndef THREADSTAT_RULE_H
#define THREADSTAT_RULE_H

#include "base/system.h"
#include "tools/findings/findings.h"

/* With less CPU time than this, differences are mostly the noise of starting up. */
#define LEAST_CPU_NS (20.0 * NS_PER_MS)

/* A finished run. The views hold what passes the filter, and their first rows are in order. */
struct evidence {
    const struct model *model;
    const struct view *roles, *ranks, *regions;
};

struct rule {
    /* Adds what it finds. `state` is what `observer` kept, or NULL. */
    void (*find)(struct findings *findings, const struct evidence *evidence, void *state);

    /*
     * The rest is for a rule that needs more than the views. It gets this many zeroed bytes as its
     * state, which is the observer's context. Its on_thread sees only threads that pass the filter.
     */
    size_t state_size;
    void (*start)(void *state, const struct model *model); /* before any line; may be NULL */
    struct observer observer;
    void (*release)(void *state); /* frees what the state points to; may be NULL */
};

/* Whether a finding may rest on the value: it is there, and no thread in it lacks a count. */
static inline bool is_solid(struct figure value)
{
    return value.present && !(value.marks & MARK_PARTIAL);
}

#endif
