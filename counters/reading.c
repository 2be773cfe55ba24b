#include "counters/reading.h"

static void merge_gaps(struct reading *result, const struct reading *other)
{
    result->os_unread |= other->os_unread;
    result->os_failed |= other->os_failed;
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
    if (reading->os_unread & OS_BIT(column))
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
    default:
        return exact(slots[column]);
    }
}

static struct value sum_of_os_columns(const struct plan_event *event, const struct reading *reading)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < event->term_count; i++) {
        struct value term = os_value(reading, event->terms[i]);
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

static struct value counter_value(const struct plan *plan, const struct plan_event *event,
                                  const struct reading *reading)
{
    if (reading->failure)
        return missing(reading->failure);
    const uint64_t *group = reading->slots + plan->groups[event->group].first_slot;
    uint64_t enabled_ns = group[GROUP_ENABLED_NS];
    uint64_t running_ns = group[GROUP_RUNNING_NS];
    if (!running_ns && enabled_ns)
        return missing(plan->core_type_count
                           ? "it never had a counter on the kind of core that the thread ran on"
                           : "it never had a counter: other events or tools held the PMU");
    int64_t raw = event->source == SOURCE_PAPI ? (int64_t)reading->slots[event->papi_slot]
                                               : derive(event, group + GROUP_FIRST_COUNT);
    if (raw < 0)
        return missing("the preset's formula gave a negative or undefined result");

    struct value value = exact((uint64_t)raw);
    value.enabled_ns = enabled_ns;
    value.running_ns = running_ns;
    if (running_ns < enabled_ns) {
        value.state = VALUE_ESTIMATED;
        value.count = (uint64_t)((__uint128_t)value.raw * enabled_ns / running_ns);
    }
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
