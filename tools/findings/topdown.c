/* Findings from the group `topdown`: which part of the pipeline holds a busy role back. */
#include "base/array.h"
#include "tools/findings/rule.h"
#include "tools/output/words.h"

enum { MOST_ROLES = 3 };

/* Some loss of each kind is normal, and a role with little of the CPU time is not worth tuning. */
#define LEAST_LOST_PERCENT 25
#define LEAST_CPU_SHARE 0.1

static const struct bound {
    const char *metric;
    const char *name;
    const char *explanation;
} bounds[] = {
    {"backend_bound_pct", "back-end bound",
     "waits for data or for an execution unit. `-g cache` tells which"},
    {"frontend_bound_pct", "front-end bound",
     "waits for instructions, as with large or scattered code"},
    {"bad_speculation_pct", "bound by bad speculation",
     "goes to work that is thrown away. `-g branch` shows the mispredictions"},
};

static void find_bound(struct findings *findings, const struct view *roles, const struct row *role)
{
    const struct bound *worst = NULL;
    const struct column *worst_column = NULL;
    struct figure most = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(bounds); i++) {
        const struct column *column = columns_find(&roles->model->columns, bounds[i].metric);
        struct figure lost = column ? view_value(roles, role, column) : (struct figure){0};
        /* The one that is missing could be the largest. */
        if (!is_solid(lost))
            return;
        if (lost.number > most.number) {
            worst = &bounds[i];
            worst_column = column;
            most = lost;
        }
    }
    if (!worst || most.number < LEAST_LOST_PERCENT)
        return;
    most.number /= 100;
    findings_add(findings, FINDING_INSIGHT, "pipeline_bound",
                 "The %s %s %s, %s: that share of the pipeline %s.", role->label,
                 role->threads == 1 ? "thread is" : "threads are", worst->name,
                 words_value(most, UNIT_PERCENT).text, worst->explanation);
    findings_cite(findings, worst_column);
}

static void find_bounds(struct findings *findings, const struct evidence *evidence, void *state)
{
    (void)state;
    const struct view *roles = evidence->roles;
    const struct column *cpu = roles->model->columns.items[OS_CPU_NS];
    const struct row *busiest[MOST_ROLES];
    size_t count = view_largest(roles, cpu, busiest, MOST_ROLES);
    for (size_t i = 0; i < count; i++) {
        if (view_value(roles, busiest[i], cpu).number >= LEAST_CPU_NS &&
            view_share(roles, busiest[i], cpu).number >= LEAST_CPU_SHARE)
            find_bound(findings, roles, busiest[i]);
    }
}

const struct rule pipeline_bound_rule = {.find = find_bounds};
