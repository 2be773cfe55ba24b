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

static bool lay_out_event(const struct plan *plan, struct plan_event *event, struct arena *arena)
{
    size_t term_limit = OS_COLUMN_COUNT;
    if (event->source == SOURCE_PAPI || event->source == SOURCE_KERNEL) {
        if (event->group >= plan->group_count)
            return false;
        term_limit = plan->groups[event->group].counter_count;
    }
    for (size_t i = 0; i < event->term_count; i++) {
        if (event->terms[i] >= term_limit)
            return false;
    }
    if (!event->postfix)
        return event->source != SOURCE_NONE || event->missing;
    struct formula_error error;
    event->formula = formula_parse_postfix(arena, event->postfix, &error);
    return event->formula && formula_input_count(event->formula) <= event->term_count;
}

/* A hardware group's time may leave out turns on the PMU, or time in a virtual machine's guest. */
static bool time_can_serve_as_clock(const struct plan_group *group)
{
    return group->counter_count > 1 && !group_any_counter(group, counter_spec_is_hardware) &&
           counter_spec_is_software(&group->counters[0], PERF_COUNT_SW_TASK_CLOCK);
}

bool plan_lay_out(struct plan *plan, struct arena *arena)
{
    plan->slot_count = OS_COLUMN_COUNT;
    plan->descriptor_count = 0;
    for (size_t i = 0; i < plan->group_count; i++) {
        struct plan_group *group = &plan->groups[i];
        if (!group->counter_count || group->counter_count > GROUP_MAX_COUNTERS ||
            (group->on_each_core_type && !plan->core_type_count))
            return false;
        group->clock_is_time = time_can_serve_as_clock(group);
        group->first_slot = plan->slot_count;
        group->first_descriptor = plan->descriptor_count;
        plan->slot_count += GROUP_FIRST_COUNT + group->counter_count;
        plan->descriptor_count += group_opened_count(group) * group_copy_count(plan, group);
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
    PACK(packer, group->on_each_core_type);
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

    PACK(packer, event->group);
    PACK_STRING(packer, event->postfix);
    PACK_BELOW(packer, event->term_count, EVENT_MAX_TERMS + 1);
    for (size_t i = 0; i < event->term_count; i++)
        PACK(packer, event->terms[i]);
}

void plan_pack(struct plan *plan, const struct settings *settings, struct packer *packer)
{
    PACK(packer, plan->seccomp_filters);
    PACK(packer, plan->uses_papi);
    PACK_STRING(packer, plan->note);
    PACK_BELOW(packer, plan->core_type_count, PLAN_MAX_CORE_TYPES + 1);
    for (size_t i = 0; i < plan->core_type_count; i++)
        PACK(packer, plan->core_types[i]);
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
