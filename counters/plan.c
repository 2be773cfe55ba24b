/* The life of a plan once it is made: its layout, and its passage to children. */
#include "counters/plan.h"

#include "config/columns.h"

const char *source_name(enum source source)
{
    static const char *const names[SOURCE_COUNT] = {[SOURCE_PAPI] = "papi",
                                                    [SOURCE_KERNEL] = "kernel",
                                                    [SOURCE_OS] = "os",
                                                    [SOURCE_COMPONENT] = "papi"};
    return names[source];
}

static bool lay_out_part(const struct plan *plan, enum source source, struct plan_event *part,
                         struct arena *arena)
{
    size_t term_limit = OS_COLUMN_LIMIT;
    if (source == SOURCE_PAPI || source == SOURCE_KERNEL) {
        if (part->group >= plan->group_count)
            return false;
        term_limit = plan->groups[part->group].counter_count;
    }
    for (size_t i = 0; i < part->term_count; i++) {
        if (part->terms[i] >= term_limit)
            return false;
    }
    if (!part->postfix)
        return true;
    struct formula_error error;
    part->formula = formula_parse_postfix(arena, part->postfix, &error);
    return part->formula && formula_input_count(part->formula) <= part->term_count;
}

static bool lay_out_event(const struct plan *plan, struct plan_event *event, struct arena *arena)
{
    for (struct plan_event *part = event; part; part = part->other_core) {
        if (!lay_out_part(plan, event->source, part, arena))
            return false;
    }
    return event->source != SOURCE_NONE || event->missing;
}

static bool has_io_event(const struct plan *plan)
{
    for (size_t i = 0; i < plan->event_count; i++) {
        const struct plan_event *event = &plan->events[i];
        if (event->source == SOURCE_OS && event->terms[0] >= OS_READ_BYTES &&
            event->terms[0] < OS_SLOT_LIMIT)
            return true;
    }
    return false;
}

/* A hardware group's time may leave out turns on the PMU, or time in a virtual machine's guest. */
static bool time_can_serve_as_clock(const struct plan_group *group)
{
    return group->counter_count > 1 && !group_any_counter(group, counter_spec_is_hardware) &&
           counter_spec_is_software(&group->counters[0], PERF_COUNT_SW_TASK_CLOCK);
}

bool plan_lay_out(struct plan *plan, struct arena *arena)
{
    plan->reads_io = has_io_event(plan);
    plan->slot_count = plan->reads_io ? OS_SLOT_LIMIT : OS_COLUMN_COUNT;
    plan->descriptor_count = 0;
    for (size_t i = 0; i < plan->group_count; i++) {
        struct plan_group *group = &plan->groups[i];
        if (!group->counter_count || group->counter_count > GROUP_MAX_COUNTERS ||
            group->core_kind > plan->core_kind_count)
            return false;
        group->clock_is_time = time_can_serve_as_clock(group);
        group->first_slot = plan->slot_count;
        group->first_descriptor = plan->descriptor_count;
        plan->slot_count += GROUP_FIRST_COUNT + group->counter_count;
        plan->descriptor_count += group_opened_count(group);
    }
    plan->first_papi_slot = plan->slot_count;
    for (size_t i = 0; i < plan->event_count; i++) {
        if (plan->events[i].source == SOURCE_PAPI)
            plan->events[i].papi_slot = plan->slot_count++;
        if (!lay_out_event(plan, &plan->events[i], arena))
            return false;
    }
    return true;
}

void plan_inherit(struct plan *plan, bool keep_papi)
{
    for (size_t i = 0; i < plan->event_count; i++) {
        struct plan_event *event = &plan->events[i];
        if (event->source == SOURCE_PAPI && !keep_papi) {
            event->source = SOURCE_KERNEL;
            plan->groups[event->group].through_papi = false;
        } else if (event->source == SOURCE_COMPONENT) {
            event->source = SOURCE_NONE;
            event->missing = "it is not per-thread, so only the first process counts it";
        }
    }
}

static void pack_group(struct plan_group *group, struct packer *packer)
{
    PACK(packer, group->core_kind);
    PACK_ARRAY(packer, group->counters, group->counter_count);
    for (size_t i = 0; i < group->counter_count; i++) {
        struct counter_spec *spec = &group->counters[i];
        PACK(packer, spec->type);
        PACK(packer, spec->exclude_user);
        PACK(packer, spec->exclude_kernel);
        PACK(packer, spec->exclude_guest);
        PACK(packer, spec->exclude_host);
        PACK(packer, spec->not_cpu_pmu);
        PACK(packer, spec->leads_group);
        PACK(packer, spec->bp_type);
        PACK(packer, spec->config);
        PACK(packer, spec->config1);
        PACK(packer, spec->config2);
    }
}

static void pack_part(struct plan_event *part, struct packer *packer)
{
    PACK(packer, part->group);
    PACK_STRING(packer, part->postfix);
    PACK_BELOW(packer, part->term_count, EVENT_MAX_TERMS + 1);
    for (size_t i = 0; i < part->term_count; i++)
        PACK(packer, part->terms[i]);
    bool has_next = part->other_core;
    PACK(packer, has_next);
    if (has_next && !part->other_core)
        packer->failed |= !(part->other_core = arena_alloc(packer->arena, sizeof(*part)));
}

static void pack_event(struct plan *plan, size_t index, struct packer *packer)
{
    struct plan_event *event = &plan->events[index];
    PACK_BELOW(packer, event->source, SOURCE_COUNT);

    /* Reasons are long and mostly shared, and the environment is copied at each exec. */
    size_t twin = 0;
    while (twin < index && !(event->missing && plan->events[twin].missing &&
                             strcmp(event->missing, plan->events[twin].missing) == 0))
        twin++;
    PACK_BELOW(packer, twin, index + 1);
    event->missing =
        twin < index ? plan->events[twin].missing : pack_string(packer, event->missing);

    PACK(packer, event->one_kind_of_core);
    for (struct plan_event *part = event; part && !packer->failed; part = part->other_core)
        pack_part(part, packer);
}

void plan_pack(struct plan *plan, const struct settings *settings, struct packer *packer)
{
    PACK(packer, plan->seccomp_filters);
    PACK(packer, plan->uses_papi);
    PACK_STRING(packer, plan->note);
    PACK_BELOW(packer, plan->core_kind_count, MAX_CORE_TYPES + 1);
    PACK_ARRAY(packer, plan->groups, plan->group_count);
    for (size_t i = 0; i < plan->group_count; i++)
        pack_group(&plan->groups[i], packer);
    PACK_ARRAY(packer, plan->events, plan->event_count);
    packer->failed |= plan->event_count != settings->event_count;
    for (size_t i = 0; i < plan->event_count && !packer->failed; i++) {
        plan->events[i].name = settings->events[i].name;
        plan->events[i].group_name = settings->events[i].group;
        pack_event(plan, i, packer);
    }
    if (packer->output || packer->failed)
        return;
    packer->failed = !plan_lay_out(plan, packer->arena);
    if (!packer->failed)
        plan_inherit(plan, false);
}
