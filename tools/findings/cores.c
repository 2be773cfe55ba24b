/* Findings about threads that waited for a core. */
#include "tools/findings/rule.h"
#include "tools/output/words.h"

static void find_queueing(struct findings *findings, const struct evidence *evidence, void *state)
{
    (void)state;
    const struct view *roles = evidence->roles;
    struct figure queued = sums_value(&roles->total.sums, OS_RUN_QUEUE_NS);
    struct figure cpu = sums_value(&roles->total.sums, OS_CPU_NS);
    if (!queued.present || !is_solid(cpu) || queued.number < 5 * LEAST_CPU_NS ||
        queued.number < cpu.number / 4)
        return;
    findings_cite(findings, evidence->model->columns.items[OS_RUN_QUEUE_NS]);
    findings_add(findings, FINDING_INSIGHT, "waiting_for_core",
                 "Threads waited %s for a core, beside %s of running: more threads were ready than "
                 "cores were free.",
                 words_value(queued, UNIT_TIME).text, words_value(cpu, UNIT_TIME).text);
}

const struct rule waiting_for_core_rule = {.find = find_queueing};
