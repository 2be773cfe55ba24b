#include "counters/schedule.h"

#include <errno.h>

/* What one group counts of an event. Most events have one part. */
struct schedule_part {
    size_t event;
    const struct event_recipe *recipe;
    struct plan_event *planned;
    bool placed;
    bool chosen; /* to be placed next, with the others that are */
};

/* Parts that are to go into one group. */
struct party {
    struct schedule_part *parts[SETTINGS_MAX_EVENTS];
    size_t count;
};

/* A defined event may mix the two, and then its hardware counters decide where it can run. */
static const struct counter_spec *deciding_counter(const struct counter_spec *specs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (counter_spec_is_hardware(&specs[i]))
            return &specs[i];
    }
    return specs;
}

static const struct counter_spec *counter_of_part(const struct schedule_part *part)
{
    return deciding_counter(part->recipe->terms, part->recipe->term_count);
}

static const struct counter_spec *counter_of_group(const struct plan_group *group)
{
    return deciding_counter(group->counters, group->counter_count);
}

static unsigned core_kind(const struct schedule *schedule, const struct counter_spec *spec)
{
    return counter_spec_is_hardware(spec) ? machine_core_kind(schedule->pmu, counter_spec_pmu(spec))
                                          : 0;
}

/* Software events stay apart from hardware ones, beside which they would have to take turns. */
static bool may_share_group(const struct schedule *schedule, const struct counter_spec *a,
                            const struct counter_spec *b)
{
    if (a->not_cpu_pmu || b->not_cpu_pmu || a->bp_type || b->bp_type)
        return a->type == b->type;
    return counter_spec_is_hardware(a) == counter_spec_is_hardware(b) &&
           core_kind(schedule, a) == core_kind(schedule, b);
}

static bool add_parts(struct schedule *schedule, size_t event, struct plan_event *planned)
{
    const struct event_recipe *recipe = &schedule->recipes[event];
    planned->one_kind_of_core = recipe->one_kind_of_core;
    for (; planned; planned = planned->other_core, recipe = recipe->other_core) {
        schedule->parts[schedule->part_count++] =
            (struct schedule_part){.event = event, .recipe = recipe, .planned = planned};
        planned->postfix = recipe->postfix;
        if (!recipe->other_core)
            return true;
        planned->other_core = arena_alloc(schedule->arena, sizeof(*planned));
    }
    return false;
}

bool schedule_start(struct schedule *schedule)
{
    struct plan *plan = schedule->plan;
    size_t most_parts = plan->event_count;
    for (size_t i = 0; i < plan->event_count; i++) {
        for (const struct event_recipe *part = schedule->recipes[i].other_core; part;
             part = part->other_core)
            most_parts++;
    }
    plan->core_kind_count = schedule->pmu ? schedule->pmu->core_type_count : 0;
    plan->groups =
        arena_alloc(schedule->arena, (most_parts + MAX_CORE_TYPES) * sizeof(*plan->groups));
    schedule->parts = arena_alloc(schedule->arena, most_parts * sizeof(*schedule->parts));
    bool started = plan->groups && schedule->parts;
    for (size_t i = 0; i < plan->event_count && started; i++)
        started =
            plan->events[i].source != SOURCE_KERNEL || add_parts(schedule, i, &plan->events[i]);
    return started;
}

static bool is_same_counter(const struct counter_spec *a, const struct counter_spec *b)
{
    return counter_spec_same_event(a, b) && a->exclude_user == b->exclude_user &&
           a->exclude_kernel == b->exclude_kernel && a->exclude_host == b->exclude_host &&
           a->exclude_guest == b->exclude_guest;
}

/* The index of this counter in the group, which gains it if need be; or -1 if it cannot. */
static int find_or_add(struct plan_group *group, const struct counter_spec *spec)
{
    size_t index = 0;
    while (index < group->counter_count && !is_same_counter(&group->counters[index], spec))
        index++;
    if (index == GROUP_MAX_COUNTERS || (spec->leads_group && index > 0))
        return -1;
    if (index == group->counter_count)
        group->counters[group->counter_count++] = *spec;
    return (int)index;
}

static bool add_party(struct plan_group *group, const struct party *party)
{
    for (size_t i = 0; i < party->count; i++) {
        const struct schedule_part *part = party->parts[i];
        part->planned->term_count = part->recipe->term_count;
        for (size_t term = 0; term < part->recipe->term_count; term++) {
            int counter = find_or_add(group, &part->recipe->terms[term]);
            if (counter < 0)
                return false;
            part->planned->terms[term] = (uint8_t)counter;
        }
    }
    return true;
}

static bool is_limited(const struct counter_spec *spec)
{
    return spec->type != PERF_TYPE_SOFTWARE && spec->type != PERF_TYPE_TRACEPOINT;
}

static bool can_run(const struct schedule *schedule, const struct plan_group *group,
                    bool last_resort)
{
    /* A lone counter has been tried already. */
    if (group->counter_count == 1 || !group_any_counter(group, is_limited))
        return true;
    int error = schedule->try_group(group);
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
    if (!grown.counters || grown.through_papi || !add_party(&grown, party))
        return false;
    grown.core_kind = core_kind(schedule, counter_of_group(&grown));
    bool has_grown = is_new || grown.counter_count > group->counter_count;
    if (has_grown && !can_run(schedule, &grown, is_new && party->count == 1))
        return false;

    *group = grown;
    plan->group_count += is_new;
    for (size_t i = 0; i < party->count; i++) {
        party->parts[i]->planned->group = index;
        party->parts[i]->placed = true;
    }
    return true;
}

static void join_any(struct schedule *schedule, const struct party *party)
{
    const struct plan *plan = schedule->plan;
    const struct counter_spec *first = counter_of_part(party->parts[0]);
    for (size_t index = 0; index < plan->group_count; index++) {
        if (!may_share_group(schedule, counter_of_group(&plan->groups[index]), first))
            continue;
        /* Breakpoints cannot take turns, so a second group of them would not open. */
        if (join(schedule, index, party) || first->bp_type)
            return;
    }
    join(schedule, plan->group_count, party);
}

/* A leader must be first in its group. So should task-clock, which then needs no counter. */
static bool goes_first(const struct schedule_part *part)
{
    const struct counter_spec *spec = &part->recipe->terms[0];
    return spec->leads_group || counter_spec_is_software(spec, PERF_COUNT_SW_TASK_CLOCK);
}

static void party_add(struct party *party, struct schedule_part *part)
{
    if (party->count == SETTINGS_MAX_EVENTS)
        return;
    size_t place = goes_first(part) ? 0 : party->count;
    party->parts[party->count++] = party->parts[place];
    party->parts[place] = part;
}

struct plan_group *schedule_papi_events(struct schedule *schedule)
{
    struct plan *plan = schedule->plan;
    struct party party = {0};
    for (size_t i = 0; i < schedule->part_count; i++) {
        if (plan->events[schedule->parts[i].event].source == SOURCE_PAPI)
            party_add(&party, &schedule->parts[i]);
    }
    return party.count && join(schedule, 0, &party) ? &plan->groups[0] : NULL;
}

void schedule_undo(struct schedule *schedule)
{
    for (size_t i = 0; i < schedule->part_count; i++)
        schedule->parts[i].placed = false;
    schedule->plan->group_count = 0;
}

/* Places the chosen parts that may share a group with `model`: beside one that is placed, if any.
 */
static void place_chosen_like(struct schedule *schedule, const struct counter_spec *model)
{
    struct party party = {0};
    const struct plan_event *companion = NULL;
    for (size_t i = 0; i < schedule->part_count; i++) {
        struct schedule_part *part = &schedule->parts[i];
        if (!part->chosen || !may_share_group(schedule, model, counter_of_part(part)))
            continue;
        part->chosen = false;
        if (part->placed)
            companion = part->planned;
        else
            party_add(&party, part);
    }
    if (party.count && !(companion && join(schedule, companion->group, &party)))
        join_any(schedule, &party);
}

static void place_chosen(struct schedule *schedule)
{
    for (size_t i = 0; i < schedule->part_count; i++) {
        if (schedule->parts[i].chosen)
            place_chosen_like(schedule, counter_of_part(&schedule->parts[i]));
    }
}

static void place_each(struct schedule *schedule, bool only_those_that_go_first)
{
    for (size_t i = 0; i < schedule->part_count; i++) {
        struct schedule_part *part = &schedule->parts[i];
        if (!part->placed && (!only_those_that_go_first || goes_first(part)))
            join_any(schedule, &(struct party){{part}, 1});
    }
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
    for (size_t i = 0; i < schedule->part_count; i++)
        schedule->parts[i].chosen =
            is_input(formula, schedule->plan->events[schedule->parts[i].event].name);
    place_chosen(schedule);
}

static void place_braces(struct schedule *schedule, const struct settings *settings,
                         unsigned together)
{
    for (size_t i = 0; i < schedule->part_count; i++)
        schedule->parts[i].chosen = settings->events[schedule->parts[i].event].together == together;
    place_chosen(schedule);
}

static void mark_missing(struct plan_event *event, const struct event_recipe *recipe)
{
    *event = (struct plan_event){.name = event->name, .group_name = event->group_name};
    plan_event_set_missing(
        event, recipe->terms[0].bp_type
                   ? "the CPU has no breakpoint left; most have four"
                   : "it needs more counters at once than this PMU has; name its native events");
}

/*
 * A thread's time on a kind of core shows only in the time for which a group runs there. It is
 * needed for every kind, to tell the thread's absence from a busy PMU.
 */
static void add_timers(struct schedule *schedule)
{
    struct plan *plan = schedule->plan;
    bool needed = false;
    for (size_t i = 0; i < plan->group_count; i++)
        needed |= plan->groups[i].core_kind > 0;
    for (unsigned kind = 1; needed && kind <= plan->core_kind_count; kind++) {
        bool has_group = false;
        for (size_t i = 0; i < plan->group_count; i++)
            has_group |= plan->groups[i].core_kind == kind;
        struct counter_spec *timer =
            has_group ? NULL : arena_alloc(schedule->arena, sizeof(*timer));
        if (!timer)
            continue;
        *timer =
            counter_spec_generic(PERF_COUNT_HW_INSTRUCTIONS, schedule->pmu->core_types[kind - 1]);
        struct plan_group group = {.counters = timer, .counter_count = 1, .core_kind = kind};
        if (schedule->try_group(&group) == 0)
            plan->groups[plan->group_count++] = group;
    }
}

void schedule_kernel_events(struct schedule *schedule, const struct settings *settings)
{
    place_each(schedule, true);
    for (size_t i = 0; i < schedule->part_count; i++) {
        unsigned together = settings->events[schedule->parts[i].event].together;
        if (together && !schedule->parts[i].placed)
            place_braces(schedule, settings, together);
    }
    for (size_t i = 0; i < settings->metric_count; i++)
        place_metric(schedule, settings->metrics[i].formula);
    place_each(schedule, false);
    for (size_t i = 0; i < schedule->part_count; i++) {
        const struct schedule_part *part = &schedule->parts[i];
        if (!part->placed)
            mark_missing(&schedule->plan->events[part->event], part->recipe);
    }
    add_timers(schedule);
}
