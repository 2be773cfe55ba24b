#include "counters/schedule.h"

#include <errno.h>

/* Events that should run at the same time. */
struct party {
    size_t events[SETTINGS_MAX_EVENTS];
    size_t count;
};

static bool is_specific(const struct counter_spec *spec)
{
    return !counter_spec_is_generic(spec);
}

/* The index of this counter in the group, which gains it if need be; or -1 if the group is full. */
static int find_or_add(struct plan_group *group, const struct counter_spec *spec)
{
    for (size_t i = 0; i < group->counter_count; i++) {
        const struct counter_spec *held = &group->counters[i];
        if (counter_spec_same_event(held, spec) && held->exclude_user == spec->exclude_user &&
            held->exclude_kernel == spec->exclude_kernel &&
            held->exclude_host == spec->exclude_host && held->exclude_guest == spec->exclude_guest)
            return (int)i;
    }
    if (group->counter_count == GROUP_MAX_COUNTERS)
        return -1;
    group->counters[group->counter_count] = *spec;
    return (int)group->counter_count++;
}

static bool add_party(struct schedule *schedule, struct plan_group *group,
                      const struct party *party)
{
    for (size_t i = 0; i < party->count; i++) {
        struct plan_event *event = &schedule->plan->events[party->events[i]];
        const struct event_recipe *recipe = &schedule->recipes[party->events[i]];
        event->term_count = recipe->term_count;
        for (size_t term = 0; term < recipe->term_count; term++) {
            int counter = find_or_add(group, &recipe->terms[term]);
            if (counter < 0)
                return false;
            event->terms[term] = (uint8_t)counter;
        }
    }
    return true;
}

static bool can_run(struct schedule *schedule, struct plan_group *group, bool last_resort)
{
    const struct plan *plan = schedule->plan;
    if (!group_any_counter(group, counter_spec_is_hardware))
        return true;
    bool was_on_each = group->on_each_core_type;
    group->on_each_core_type = plan->core_type_count && !group_any_counter(group, is_specific);
    if (was_on_each && !group->on_each_core_type)
        return false;
    /* A lone counter has been tried already. */
    if (group->counter_count == 1 && !group->on_each_core_type)
        return true;
    int error = schedule->try_group(plan, group);
    if (error && error != -EBUSY && group->on_each_core_type && !was_on_each) {
        /* Older kernels cannot be told the kind of core. The count then shows its coverage. */
        group->on_each_core_type = false;
        error = schedule->try_group(plan, group);
    }
    /* Whoever holds the PMU now may leave it later. */
    return !error || (error == -EBUSY && last_resort);
}

/* `index` is one of the plan's groups, or the next new one. */
static bool join(struct schedule *schedule, size_t index, const struct party *party)
{
    struct plan *plan = schedule->plan;
    struct plan_group *group = &plan->groups[index];
    bool is_new = index == plan->group_count;
    if (!group->counters)
        group->counters =
            arena_alloc(schedule->arena, GROUP_MAX_COUNTERS * sizeof(*group->counters));
    struct plan_group grown = is_new ? (struct plan_group){.counters = group->counters} : *group;
    if (!grown.counters || grown.through_papi || !add_party(schedule, &grown, party))
        return false;
    bool has_grown = is_new || grown.counter_count > group->counter_count;
    if (has_grown && !can_run(schedule, &grown, is_new && party->count == 1))
        return false;

    *group = grown;
    plan->group_count += is_new;
    for (size_t i = 0; i < party->count; i++) {
        plan->events[party->events[i]].group = index;
        schedule->placed[party->events[i]] = true;
    }
    return true;
}

static bool is_hardware_event(const struct schedule *schedule, size_t event)
{
    return counter_spec_is_hardware(&schedule->recipes[event].terms[0]);
}

/* Software events stay apart: beside hardware ones they would be multiplexed for no reason. */
static bool join_any(struct schedule *schedule, const struct party *party)
{
    const struct plan *plan = schedule->plan;
    size_t first = party->events[0];
    bool hardware = is_hardware_event(schedule, first);
    bool wants_each_type =
        plan->core_type_count && !is_specific(&schedule->recipes[first].terms[0]);
    for (size_t index = 0; index < plan->group_count; index++) {
        const struct plan_group *group = &plan->groups[index];
        if (group_any_counter(group, counter_spec_is_hardware) == hardware &&
            !(wants_each_type && group_any_counter(group, is_specific)) &&
            join(schedule, index, party))
            return true;
    }
    return join(schedule, plan->group_count, party);
}

/* It goes first in its group, where it may need no counter of its own. */
static bool is_task_clock(const struct schedule *schedule, size_t event)
{
    return counter_spec_is_software(&schedule->recipes[event].terms[0], PERF_COUNT_SW_TASK_CLOCK);
}

struct plan_group *schedule_papi_events(struct schedule *schedule)
{
    struct plan *plan = schedule->plan;
    struct party party = {0};
    for (size_t i = 0; i < plan->event_count; i++) {
        if (plan->events[i].source != SOURCE_PAPI)
            continue;
        size_t place = is_task_clock(schedule, i) ? 0 : party.count;
        party.events[party.count++] = party.events[place];
        party.events[place] = i;
    }
    size_t index = plan->group_count;
    return party.count && join(schedule, index, &party) ? &plan->groups[index] : NULL;
}

static bool is_input(const struct formula *formula, const char *name)
{
    for (size_t i = 0; i < formula_input_count(formula); i++) {
        if (strcmp(formula_input_name(formula, i), name) == 0)
            return true;
    }
    return false;
}

static void place_metric(struct schedule *schedule, const struct formula *formula)
{
    const struct plan *plan = schedule->plan;
    struct party party = {0};
    const struct plan_event *companion = NULL;
    for (size_t i = 0; i < plan->event_count; i++) {
        if (plan->events[i].source != SOURCE_KERNEL || !is_hardware_event(schedule, i) ||
            !is_input(formula, plan->events[i].name))
            continue;
        if (schedule->placed[i])
            companion = &plan->events[i];
        else
            party.events[party.count++] = i;
    }
    if (party.count && !(companion && join(schedule, companion->group, &party)))
        join_any(schedule, &party);
}

void schedule_kernel_events(struct schedule *schedule, const struct settings *settings)
{
    struct plan *plan = schedule->plan;
    for (size_t i = 0; i < settings->metric_count; i++)
        place_metric(schedule, settings->metrics[i].formula);
    for (size_t i = 0; i < plan->event_count; i++) {
        if (plan->events[i].source == SOURCE_KERNEL && is_task_clock(schedule, i))
            join_any(schedule, &(struct party){{i}, 1});
    }
    for (size_t i = 0; i < plan->event_count; i++) {
        struct plan_event *event = &plan->events[i];
        if (event->source == SOURCE_KERNEL && !schedule->placed[i] &&
            !join_any(schedule, &(struct party){{i}, 1}))
            *event = (struct plan_event){
                event->name, event->group_name, SOURCE_NONE,
                .missing =
                    "it needs more counters at once than this PMU has; name its native events"};
    }
}
