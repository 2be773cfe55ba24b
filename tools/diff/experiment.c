#include "tools/diff/experiment.h"

#include <stdlib.h>

#include "tools/diff/growth.h"
#include "tools/util/cli.h"

static size_t sides_per_command(const struct experiment *experiment)
{
    return experiment->variable.value_count ? experiment->variable.value_count : 1;
}

bool experiment_shows_headlines(const struct experiment *experiment)
{
    return experiment->side_count > sides_per_command(experiment);
}

static int add_comparisons(struct experiment *experiment)
{
    size_t baselines = experiment_shows_headlines(experiment) ? sides_per_command(experiment) : 1;
    for (size_t i = baselines; i < experiment->side_count; i++) {
        if (comparison_build(APPEND(experiment->comparisons, experiment->comparison_count),
                             &experiment->request, &experiment->sides[i % baselines],
                             &experiment->sides[i]) != 0)
            return -1;
    }
    return 0;
}

static void gather_findings(struct experiment *experiment)
{
    for (size_t i = 0; i < experiment->comparison_count; i++)
        growth_add_finding(&experiment->comparisons[i], &experiment->findings);
    const struct side **sides = must_allocate(experiment->side_count, sizeof(void *));
    for (size_t i = 0; i < experiment->side_count; i++)
        sides[i] = &experiment->sides[i];
    sides_add_warnings(sides, experiment->side_count, &experiment->findings);
    free(sides);

    struct map told = {0};
    for (size_t i = 0; i < experiment->comparison_count; i++) {
        const struct findings *findings = &experiment->comparisons[i].findings;
        for (size_t j = 0; j < findings->count; j++) {
            const struct finding *finding = &findings->items[j];
            void **slot = map_slot(&told, finding->text, strlen(finding->text));
            if (!*slot)
                findings_add(&experiment->findings, finding->level, finding->kind, "%s",
                             finding->text);
            *slot = &told;
        }
    }
    map_clear(&told, NULL);
}

int experiment_build(struct experiment *experiment)
{
    for (size_t i = 0; i < experiment->side_count; i++) {
        if (side_load(&experiment->sides[i], &experiment->request) != 0)
            return -1;
    }
    if (add_comparisons(experiment) != 0)
        return -1;
    for (size_t i = 0; experiment->variable.name && i < experiment->side_count;
         i += sides_per_command(experiment))
        scaling_build(APPEND(experiment->scalings, experiment->scaling_count), &experiment->request,
                      &experiment->variable, &experiment->sides[i]);
    gather_findings(experiment);
    return 0;
}

static void drop_gates(struct experiment *experiment)
{
    while (experiment->gate_count)
        gate_release(&experiment->gates[--experiment->gate_count]);
}

bool experiment_judge(struct experiment *experiment)
{
    bool judged = true;
    for (size_t i = 0; i < experiment->comparison_count && judged; i++) {
        for (size_t j = 0; j < experiment->rule_count; j++) {
            struct gate *gate = APPEND(experiment->gates, experiment->gate_count);
            *gate = (struct gate){.rule = &experiment->rules[j],
                                  .comparison = &experiment->comparisons[i],
                                  .names_new_side = experiment->comparison_count > 1};
            judged = gate_judge(gate) && judged;
        }
    }
    if (!judged)
        drop_gates(experiment);
    return judged;
}

void experiment_release(struct experiment *experiment)
{
    drop_gates(experiment);
    for (size_t i = 0; i < experiment->scaling_count; i++)
        scaling_release(&experiment->scalings[i]);
    for (size_t i = 0; i < experiment->comparison_count; i++)
        comparison_release(&experiment->comparisons[i]);
    for (size_t i = 0; i < experiment->side_count; i++)
        side_release(&experiment->sides[i]);
    for (size_t i = 0; i < experiment->rule_count; i++)
        gate_rule_release(&experiment->rules[i]);
    for (size_t i = 0; i < experiment->variable.value_count; i++)
        free(experiment->variable.values[i]);
    free(experiment->variable.values);
    free(experiment->variable.name);
    free(experiment->gates);
    free(experiment->scalings);
    free(experiment->comparisons);
    free(experiment->sides);
    free(experiment->rules);
    findings_release(&experiment->findings);
    request_release(&experiment->request);
}
