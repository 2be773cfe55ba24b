/* Where the time went in broad terms, and the option that would tell more. */
#include "tools/findings/rule.h"
#include "tools/output/words.h"

/* A shorter run gives too few samples or polls to be worth repeating with them. */
#define LEAST_TO_LOOK_CLOSER_NS (200.0 * NS_PER_MS)

static void find_kernel_time(struct findings *findings, const struct evidence *evidence,
                             void *state)
{
    (void)state;
    const struct columns *columns = &evidence->model->columns;
    struct figure cpu = sums_value(&evidence->roles->total.sums, OS_CPU_NS);
    struct figure system = sums_value(&evidence->roles->total.sums, OS_SYSTEM_NS);
    cpu.number += evidence->model->losses.cpu_ns;
    if (!is_solid(cpu) || !is_solid(system) || system.number < LEAST_TO_LOOK_CLOSER_NS ||
        system.number < cpu.number / 2 || model_may_lack_any_amount(evidence->model))
        return;
    findings_cite(findings, columns->items[OS_USER_NS]);
    findings_cite(findings, columns->items[OS_SYSTEM_NS]);
    findings_add(
        findings, FINDING_INSIGHT, "kernel_time",
        "Most of the CPU time is spent in the kernel, on system calls and page faults: %s, "
        "against %s in the program.",
        words_value(system, UNIT_TIME).text,
        words_value(sums_value(&evidence->roles->total.sums, OS_USER_NS), UNIT_TIME).text);
}

const struct rule kernel_time_rule = {.find = find_kernel_time};

static double amount(const struct row *row, enum os_column column)
{
    return sums_value(&row->sums, column).number;
}

static double blocked_ns(const struct row *row)
{
    return amount(row, OS_WALL_NS) - amount(row, OS_CPU_NS) - amount(row, OS_RUN_QUEUE_NS);
}

static bool has_hot_thread(const struct view *roles)
{
    const struct row *busiest = &roles->busiest;
    double cpu_ns = amount(busiest, OS_CPU_NS);
    return cpu_ns >= LEAST_TO_LOOK_CLOSER_NS &&
           blocked_ns(busiest) < amount(busiest, OS_WALL_NS) / 2 &&
           cpu_ns > 2.0 / 3 * amount(&roles->total, OS_CPU_NS);
}

/* Only the roles that do the work count, since nearly every program has some that only wait. */
static double blocked_share(const struct view *roles)
{
    int64_t most_cpu_ns = 0;
    for (size_t i = 0; i < roles->row_count; i++) {
        int64_t cpu_ns = sums_column(&roles->rows[i]->sums, OS_CPU_NS).sum;
        most_cpu_ns = cpu_ns > most_cpu_ns ? cpu_ns : most_cpu_ns;
    }
    double wall_ns = 0;
    double waiting_ns = 0;
    for (size_t i = 0; i < roles->row_count; i++) {
        const struct row *role = roles->rows[i];
        if (is_idle_beside(sums_column(&role->sums, OS_CPU_NS).sum, most_cpu_ns))
            continue;
        wall_ns += amount(role, OS_WALL_NS);
        waiting_ns += blocked_ns(role);
    }
    return waiting_ns >= LEAST_TO_LOOK_CLOSER_NS ? waiting_ns / wall_ns : 0;
}

static void suggest_next_step(struct findings *findings, const struct evidence *evidence,
                              void *state)
{
    (void)state;
    const struct model *model = evidence->model;
    const struct view *roles = evidence->roles;
    if (!view_is_of_whole_run(roles) || model->losses.is_notable ||
        !is_solid(sums_value(&roles->total.sums, OS_RUN_QUEUE_NS)))
        return;
    if (has_hot_thread(roles)) {
        if (!model->profile_event)
            findings_add(findings, FINDING_NOTE, HINT_PREFIX "profile",
                         "To see where %s spends its time, measure with --profile cpu.",
                         roles->busiest.label);
    } else if (blocked_share(roles) > 2.0 / 3 && !model->columns.optional[OS_BLOCKED_NS]) {
        findings_add(findings, FINDING_NOTE, HINT_PREFIX "waits",
                     "The threads were blocked for most of their time. To see on what, measure "
                     "with -g waits.");
    }
}

const struct rule next_step_rule = {.find = suggest_next_step};
