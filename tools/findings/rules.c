#include "tools/findings/rules.h"

#include <stdlib.h>

#include "base/array.h"
#include "tools/util/cli.h"

extern const struct rule uneven_regions_rule;
extern const struct rule serial_openmp_rule;
extern const struct rule uneven_threads_rule;
extern const struct rule costly_step_rule;
extern const struct rule uneven_ranks_rule;
extern const struct rule waiting_for_core_rule;
extern const struct rule waits_rule;
extern const struct rule kernel_time_rule;
extern const struct rule pipeline_bound_rule;
extern const struct rule unnamed_code_rule;
extern const struct rule unmatched_patterns_rule;
extern const struct rule next_step_rule;

/* In the order of their findings. A rule can see what those before it have found. */
static const struct rule *const table[] = {
    &uneven_regions_rule,     /* balance.c */
    &serial_openmp_rule,      /* serial_openmp.c */
    &uneven_threads_rule,     /* balance.c */
    &costly_step_rule,        /* balance.c */
    &uneven_ranks_rule,       /* ranks.c */
    &waiting_for_core_rule,   /* cores.c */
    &waits_rule,              /* waits.c */
    &kernel_time_rule,        /* next_step.c */
    &pipeline_bound_rule,     /* topdown.c */
    &unnamed_code_rule,       /* unnamed_code.c */
    &unmatched_patterns_rule, /* unmatched_patterns.c */
    &next_step_rule,          /* next_step.c */
};

struct rules {
    const struct filter *filter;
    void *states[ARRAY_LENGTH(table)];
};

static void pass_thread(void *context, const struct thread *thread)
{
    const struct rules *rules = context;
    if (filter_breakdown(rules->filter) || !filter_accepts(rules->filter, thread, NULL))
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(table); i++) {
        if (table[i]->observer.on_thread)
            table[i]->observer.on_thread(rules->states[i], thread);
    }
}

struct rules *rules_attach(struct model *model, const struct filter *filter)
{
    struct rules *rules = must_allocate(1, sizeof(*rules));
    rules->filter = filter;
    for (size_t i = 0; i < ARRAY_LENGTH(table); i++) {
        if (!table[i]->state_size)
            continue;
        struct observer observer = table[i]->observer;
        observer.context = rules->states[i] = must_allocate(1, table[i]->state_size);
        observer.on_thread = NULL;
        if (table[i]->start)
            table[i]->start(rules->states[i], model);
        model_observe(model, observer);
    }
    model_observe(model, (struct observer){.context = rules, .on_thread = pass_thread});
    return rules;
}

void rules_apply(struct rules *rules, const struct evidence *evidence, struct findings *findings)
{
    for (size_t i = 0; i < ARRAY_LENGTH(table); i++)
        table[i]->find(findings, evidence, rules->states[i]);
    findings_add_warnings(findings, evidence->roles, evidence->regions);
}

void rules_free(struct rules *rules)
{
    for (size_t i = 0; rules && i < ARRAY_LENGTH(table); i++) {
        if (table[i]->release)
            table[i]->release(rules->states[i]);
        free(rules->states[i]);
    }
    free(rules);
}
