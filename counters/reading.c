#include "counters/reading.h"

#include "counters/core_times.h"
#include "counters/kernel.h"
#include "counters/perf_names.h"

static void merge_gaps(struct reading *result, const struct reading *other)
{
    result->os_unread |= other->os_unread;
    result->os_failed |= other->os_failed;
    result->user_mode_only |= other->user_mode_only;
    result->without_papi |= other->without_papi;
    if (!result->failure)
        result->failure = other->failure;
}

void reading_add(const struct plan *plan, struct reading *sum, const struct reading *part)
{
    merge_gaps(sum, part);
    for (size_t slot = 0, count = plan->slot_count; slot < count; slot++)
        sum->slots[slot] += part->slots[slot];
}

void reading_subtract(const struct plan *plan, struct reading *later, const struct reading *earlier)
{
    merge_gaps(later, earlier);
    for (size_t slot = 0, count = plan->slot_count; slot < count; slot++)
        later->slots[slot] -= earlier->slots[slot];
}

const char *column_name(const struct plan *plan, size_t column)
{
    return column < OS_COLUMN_COUNT ? os_columns[column].name
                                    : plan->events[column - OS_COLUMN_COUNT].name;
}

static struct value exact(uint64_t count)
{
    return (struct value){.state = VALUE_EXACT, .count = count, .raw = count};
}

static struct value missing(const char *reason)
{
    return (struct value){.state = VALUE_MISSING, .missing = reason};
}

static uint64_t clamp(uint64_t difference, uint64_t most)
{
    return (int64_t)difference < 0 || (int64_t)most < 0 ? 0 : difference < most ? difference : most;
}

static struct value os_value(const struct reading *reading, size_t column)
{
    const uint64_t *slots = reading->slots;
    if (column >= OS_SLOT_LIMIT || reading->os_unread & OS_BIT(column))
        return (struct value){.state = VALUE_UNREAD};
    if (reading->os_failed & OS_BIT(column))
        return missing(column == OS_CPU_NS ? "the thread vanished by a raw system call"
                                           : "the thread's files in /proc could not be read");
    switch (column) {
    case OS_USER_NS:
        return exact(clamp(slots[OS_USER_NS], slots[OS_CPU_NS]));
    case OS_SYSTEM_NS:
        return exact(slots[OS_CPU_NS] - clamp(slots[OS_USER_NS], slots[OS_CPU_NS]));
    case OS_RUN_QUEUE_NS:
        /* The kernel's figure may hold a short wait from before the thread's start. */
        return exact(clamp(slots[OS_RUN_QUEUE_NS], slots[OS_WALL_NS] - slots[OS_CPU_NS]));
    case OS_READ_BYTES:
        /* Our own share is taken out, and another thread may see that a moment before the kernel's.
         */
        return exact(clamp(slots[column], INT64_MAX));
    default:
        return exact(slots[column]);
    }
}

static struct value blocked_time(const struct reading *reading)
{
    struct value queued = os_value(reading, OS_RUN_QUEUE_NS);
    if (queued.state != VALUE_EXACT)
        return queued;
    uint64_t wall_ns = reading->slots[OS_WALL_NS];
    return exact(clamp(wall_ns - reading->slots[OS_CPU_NS] - queued.count, wall_ns));
}

static struct value sum_of_os_columns(const struct plan_event *event, const struct reading *reading)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < event->term_count; i++) {
        struct value term = event->terms[i] == OS_BLOCKED_NS ? blocked_time(reading)
                                                             : os_value(reading, event->terms[i]);
        if (term.state != VALUE_EXACT)
            return term;
        sum += term.count;
    }
    return exact(sum);
}

/* Negative if the preset's formula has no sensible result. */
static int64_t derive(const struct plan_event *event, const uint64_t *counts)
{
    if (!event->formula) {
        uint64_t sum = 0;
        for (size_t i = 0; i < event->term_count; i++)
            sum += counts[event->terms[i]];
        return (int64_t)sum;
    }
    double inputs[EVENT_MAX_TERMS];
    double result = 0;
    for (size_t i = 0; i < event->term_count; i++)
        inputs[i] = (double)counts[event->terms[i]];
    bool sensible =
        formula_evaluate(event->formula, inputs, &result) && result > -1 && result < 9e18;
    return sensible ? (int64_t)result : -1;
}

static uint64_t scale(uint64_t count, uint64_t to_ns, uint64_t from_ns)
{
    return from_ns && to_ns > from_ns ? (uint64_t)((__uint128_t)count * to_ns / from_ns) : count;
}

static const uint64_t *slots_of_part(const struct plan *plan, const struct plan_event *part,
                                     const struct reading *reading)
{
    return reading->slots + plan->groups[part->group].first_slot;
}

static int64_t raw_count(const struct plan *plan, const struct plan_event *part,
                         const struct reading *reading)
{
    return part->source == SOURCE_PAPI && !reading->without_papi
               ? (int64_t)reading->slots[part->papi_slot]
               : derive(part, slots_of_part(plan, part, reading) + GROUP_FIRST_COUNT);
}

static const char no_counter[] = "it never had a counter: other events or tools held the PMU";
static const char no_result[] = "the preset's formula gave a negative or undefined result";

/*
 * The sum of the event's parts on one kind of core, each scaled to the time there. Kind 0 is every
 * core, where each group knows that time itself. The sum has the times of the part that ran least.
 */
static struct value value_on_kind(const struct plan *plan, const struct plan_event *event,
                                  const struct reading *reading, unsigned kind, uint64_t on_kind_ns)
{
    struct value sum = {.state = VALUE_UNREAD};
    for (const struct plan_event *part = event; part; part = part->other_core) {
        if (plan->groups[part->group].core_kind != kind)
            continue;
        const uint64_t *group = slots_of_part(plan, part, reading);
        uint64_t enabled_ns = group[GROUP_ENABLED_NS];
        uint64_t running_ns = group[GROUP_RUNNING_NS];
        if (kind && running_ns < enabled_ns)
            enabled_ns = on_kind_ns;
        if (!running_ns && enabled_ns)
            return missing(no_counter);
        /* A formula may divide, and so have no result where the thread never was. */
        int64_t raw = kind && !running_ns ? 0 : raw_count(plan, part, reading);
        if (raw < 0)
            return missing(no_result);
        sum.raw += (uint64_t)raw;
        sum.count += scale((uint64_t)raw, enabled_ns, running_ns);
        if (sum.state == VALUE_UNREAD ||
            enabled_ns + sum.running_ns > sum.enabled_ns + running_ns) {
            sum.enabled_ns = enabled_ns;
            sum.running_ns = running_ns;
        }
        sum.state = sum.running_ns < sum.enabled_ns ? VALUE_ESTIMATED : VALUE_EXACT;
    }
    return sum;
}

/*
 * The kinds differ in speed, so each is scaled to its own time first. Only then does their sum
 * stand in for the time on kinds where nothing was counted.
 */
static struct value value_on_all_kinds(const struct plan *plan, const struct plan_event *event,
                                       const struct reading *reading)
{
    const uint64_t *first_group = slots_of_part(plan, event, reading);
    uint64_t whole_ns = first_group[GROUP_ENABLED_NS];
    struct core_times times = core_times_of(plan, reading->slots, whole_ns);
    struct value sum = exact(0);
    uint64_t covered_ns = 0;
    uint64_t starved_ns = 0; /* on kinds where it had no turn */
    bool stayed = false;     /* on one kind, where it was counted */
    for (unsigned kind = 1; kind <= plan->core_kind_count; kind++) {
        struct value share = value_on_kind(plan, event, reading, kind, times.on_kind_ns[kind]);
        if (share.missing == no_result)
            return share;
        starved_ns += share.missing ? times.on_kind_ns[kind] : 0;
        sum.count += share.count;
        sum.raw += share.raw;
        sum.running_ns += share.running_ns;
        covered_ns += share.enabled_ns;
        stayed |= kind == times.only_kind && share.running_ns;
    }
    if (!sum.running_ns && (starved_ns || times.guessed))
        return missing(no_counter);
    if (!sum.running_ns && whole_ns && !event->one_kind_of_core)
        return missing("the kind of core that the thread ran on cannot count it");

    sum.enabled_ns = event->one_kind_of_core || stayed ? covered_ns + starved_ns : whole_ns;
    if (sum.running_ns + times.skew_ns >= sum.enabled_ns) {
        sum.count = sum.raw;
        sum.enabled_ns = sum.running_ns;
    } else {
        sum.state = VALUE_ESTIMATED;
        sum.count = scale(sum.count, sum.enabled_ns, covered_ns);
    }
    return sum;
}

static bool counts_in_kernel(const struct plan *plan, const struct plan_event *event)
{
    for (const struct plan_event *part = event; part; part = part->other_core) {
        for (size_t i = 0; i < part->term_count; i++) {
            if (!plan->groups[part->group].counters[part->terms[i]].exclude_kernel)
                return true;
        }
    }
    return false;
}

size_t event_os_twins(const struct plan *plan, const struct plan_event *event, uint8_t *columns)
{
    if ((event->source != SOURCE_KERNEL && event->source != SOURCE_PAPI) ||
        event->term_count != 1 || event->formula || event->other_core)
        return 0;
    const struct counter_spec *spec = &plan->groups[event->group].counters[event->terms[0]];
    bool in_both_modes =
        counter_spec_is_clock(spec) || !(spec->exclude_user || spec->exclude_kernel);
    return in_both_modes ? perf_names_os_columns(spec, columns) : 0;
}

struct value reading_value_from_os(const struct plan *plan, const struct plan_event *event,
                                   const struct reading *reading, const char *otherwise)
{
    struct plan_event twin = {0};
    twin.term_count = event_os_twins(plan, event, twin.terms);
    return twin.term_count ? sum_of_os_columns(&twin, reading) : missing(otherwise);
}

static struct value counter_value(const struct plan *plan, const struct plan_event *event,
                                  const struct reading *reading)
{
    if (reading->user_mode_only && (reading->failure || counts_in_kernel(plan, event)))
        return reading_value_from_os(plan, event, reading, kernel_failure(-EACCES));
    if (reading->failure)
        return missing(reading->failure);
    if (plan->groups[event->group].core_kind)
        return value_on_all_kinds(plan, event, reading);
    struct value value = value_on_kind(plan, event, reading, 0, 0);
    if (plan->core_kind_count && value.missing == no_counter)
        value.missing = "it never had a counter on the kind of core that the thread ran on";
    return value;
}

struct value reading_value(const struct plan *plan, const struct reading *reading, size_t column)
{
    if (column < OS_COLUMN_COUNT)
        return os_value(reading, column);
    const struct plan_event *event = &plan->events[column - OS_COLUMN_COUNT];
    switch (event->source) {
    case SOURCE_PAPI:
    case SOURCE_KERNEL:
        return counter_value(plan, event, reading);
    case SOURCE_OS:
        return sum_of_os_columns(event, reading);
    case SOURCE_COMPONENT:
        return (struct value){.state = VALUE_UNREAD};
    default:
        return missing(NULL);
    }
}

void reading_values(const struct plan *plan, const struct reading *reading, struct value *values)
{
    for (size_t column = 0; column < column_count(plan); column++)
        values[column] = reading_value(plan, reading, column);
}
