#include "tools/watcher/thread_values.h"

#include "tools/watcher/counting.h"
#include "tools/watcher/family.h"

#define DETAIL_COLUMNS ((OS_ALL | OS_IO) & ~OS_CLOCKS & ~OS_BIT(OS_RUN_QUEUE_NS))

/* An idle thread takes about this much CPU time just to end, and that is not worth scaling for. */
#define ENDING_CPU_NS (300 * NS_PER_US)
/* A column is estimated only from a poll that saw one part in this many of the CPU time. */
enum { LEAST_SHARE = 4 };

static const char ended_unpolled[] = "too brief to be read from outside";
static const char still_running[] =
    "the thread was still running, and the kernel reports inherited counters only at its end";
static const char refused[] = "the kernel lets nobody count a program that raises its privileges";
static const char record_lost[] = "the kernel's report of the thread's end was lost";

struct sources {
    struct watched_thread *thread;
    const struct counting *counting;
    struct reading *reading;
    const char *failure[CLASS_COUNT];
    bool is_own[CLASS_COUNT];
    uint64_t seen_cpu_ns[OS_SLOT_LIMIT]; /* for a stale column, the CPU time when it was read */
    unsigned stale;                      /* OS_BITs */
};

static void read_events(struct sources *sources)
{
    struct watched_thread *thread = sources->thread;
    uint64_t *slots = sources->reading->slots;
    bool has_delivered = family_has_delivered(thread);
    if (has_delivered)
        family_fill_slots(thread, slots);
    for (enum counter_class kind = 0; kind < CLASS_COUNT; kind++) {
        bool is_inherited = family_counts(thread->family, kind);
        if (has_delivered && is_inherited)
            continue;
        sources->is_own[kind] = own_counters_read(thread, kind, slots);
        if (sources->is_own[kind])
            continue;
        if (thread->own.failure || !is_inherited)
            sources->failure[kind] = thread->own.failure ? thread->own.failure : ended_unpolled;
        else if ((thread->gone_ns || thread->end_ns) && !family_has_root(thread->family, thread))
            sources->failure[kind] = record_lost;
        else
            sources->failure[kind] = still_running;
    }
    /* The kernel takes the counters away before the exec that was to start them. */
    bool never_started = !sources->failure[CLASS_SOFTWARE] &&
                         (has_delivered || thread->own.waits_for_exec) &&
                         !counting_base_slots(sources->counting, slots)[GROUP_ENABLED_NS];
    if (never_started || thread->own.is_refused)
        sources->failure[CLASS_SOFTWARE] = sources->failure[CLASS_HARDWARE] = refused;
}

/* Brings the clocks of a thread that has ended since its last poll up to its end. */
static void finish_clocks(struct sources *sources, struct thread_values *values)
{
    const struct watched_thread *thread = sources->thread;
    uint64_t *slots = sources->reading->slots;
    if (sources->failure[CLASS_SOFTWARE]) {
        values->is_cut_short = true;
        values->time_ns = thread->end_ns ? thread->end_ns : values->time_ns;
        return;
    }
    sources->stale = thread->polled.known & ~OS_CLOCKS;
    const uint64_t *base = counting_base_slots(sources->counting, slots);
    uint64_t missed_ns = sources->is_own[CLASS_SOFTWARE]
                             ? excess(thread->own.opened_at_cpu_ns, thread->baseline[OS_CPU_NS])
                             : 0;
    slots[OS_CPU_NS] = later(slots[OS_CPU_NS], missed_ns + base[GROUP_ENABLED_NS]);
    sources->reading->os_failed &= ~OS_CLOCKS;
    values->time_ns = thread->end_ns ? thread->end_ns : (values->time_ns + thread->gone_ns) / 2;
    if (sources->is_own[CLASS_SOFTWARE] && thread->own.is_late) {
        /* What it had used when its counters opened is known only to within a tick. */
        sources->stale |= OS_BIT(OS_CPU_NS);
        sources->seen_cpu_ns[OS_CPU_NS] = slots[OS_CPU_NS];
        return;
    }
    for (size_t i = 0; i < sources->counting->fault_counters; i++) {
        size_t column = OS_MINOR_FAULTS + i;
        slots[column] = later(slots[column], slots[sources->counting->first_fault_slot + i]);
        sources->reading->os_failed &= ~OS_BIT(column);
        /* A count that is not quite the column's is marked, but needs no scaling. */
        sources->seen_cpu_ns[column] = slots[OS_CPU_NS];
        sources->stale |= OS_BIT(column);
        if (sources->counting->counts_all_faults)
            sources->stale &= ~OS_BIT(column);
    }
}

static uint64_t scale(uint64_t count, uint64_t by, uint64_t over)
{
    return over ? (uint64_t)((__uint128_t)count * by / over) : count;
}

/* Takes it that the thread went on as it had, for the CPU time that followed the poll. */
static void estimate_stale_columns(struct sources *sources)
{
    struct reading *reading = sources->reading;
    uint64_t cpu_ns = reading->slots[OS_CPU_NS];
    for (size_t column = 0; column < OS_SLOT_LIMIT; column++) {
        uint64_t *seen_ns = &sources->seen_cpu_ns[column];
        if (!(sources->stale & OS_BIT(column)))
            continue;
        bool is_split = column == OS_USER_NS || column == OS_SYSTEM_NS;
        if (cpu_ns - *seen_ns <= ENDING_CPU_NS && !(is_split && *seen_ns))
            *seen_ns = cpu_ns;
        else if (*seen_ns * LEAST_SHARE >= cpu_ns || cpu_ns - *seen_ns <= ENDING_CPU_NS)
            reading->slots[column] = scale(reading->slots[column], cpu_ns, *seen_ns);
        else
            reading->os_failed |= OS_BIT(column);
    }
}

static void read_os_columns(struct sources *sources, bool is_sample, struct thread_values *values)
{
    const struct watched_thread *thread = sources->thread;
    const struct polled *polled = &thread->polled;
    struct reading *reading = sources->reading;
    size_t slot_count = sources->counting->plan.reads_io ? OS_SLOT_LIMIT : OS_COLUMN_COUNT;
    uint64_t details_cpu_ns = excess(polled->details_cpu_ns, thread->baseline[OS_CPU_NS]);
    for (size_t column = 0; column < slot_count; column++) {
        reading->slots[column] = excess(polled->slots[column], thread->baseline[column]);
        sources->seen_cpu_ns[column] = details_cpu_ns;
    }
    sources->seen_cpu_ns[OS_RUN_QUEUE_NS] = reading->slots[OS_CPU_NS];
    reading->os_failed = (OS_ALL | OS_IO) & ~(polled->known | OS_BIT(OS_WALL_NS));
    if (details_cpu_ns < reading->slots[OS_CPU_NS])
        sources->stale = DETAIL_COLUMNS & polled->known;
    values->time_ns = later(polled->time_ns, thread->start_ns);

    if (!polled->is_final && (thread->end_ns || thread->gone_ns)) {
        finish_clocks(sources, values);
    } else if (thread->end_ns) {
        values->time_ns = thread->end_ns;
    }
    /* A start from /proc is known only to a tick, and a process still works after its "end". */
    uint64_t busy_ns = reading->slots[OS_CPU_NS] + reading->slots[OS_RUN_QUEUE_NS];
    values->time_ns = later(values->time_ns, thread->start_ns + busy_ns);
    reading->slots[OS_WALL_NS] = values->time_ns - thread->start_ns;

    if (is_sample)
        reading->os_unread = sources->stale | (DETAIL_COLUMNS & ~polled->known);
    else
        estimate_stale_columns(sources);
}

/* The OS_BITs of the slots that a column's value comes from. */
static unsigned os_inputs(const struct plan *plan, size_t column)
{
    if (column < OS_COLUMN_COUNT)
        return OS_BIT(column);
    const struct plan_event *event = &plan->events[column - OS_COLUMN_COUNT];
    unsigned inputs = 0;
    for (size_t i = 0; event->source == SOURCE_OS && i < event->term_count; i++)
        inputs |= OS_BIT(event->terms[i] == OS_BLOCKED_NS ? OS_RUN_QUEUE_NS : event->terms[i]);
    return inputs;
}

/* Marks a value that comes from these OS columns, if any of them is stale. */
static struct value mark_os_value(const struct sources *sources, struct value value,
                                  unsigned inputs)
{
    const struct watched_thread *thread = sources->thread;
    if (value.state == VALUE_MISSING && (thread->end_ns || thread->gone_ns))
        value.missing = ended_unpolled;
    if (value.state != VALUE_EXACT || !(inputs & sources->stale))
        return value;
    value.state = VALUE_ESTIMATED;
    value.enabled_ns = later(sources->reading->slots[OS_CPU_NS], 1);
    value.running_ns = later(sources->seen_cpu_ns[__builtin_ctz(inputs & sources->stale)], 1);
    value.raw = scale(value.count, value.running_ns, value.enabled_ns);
    return value;
}

/* The OS columns cover a thread's whole life, and some hold the same as a software event. */
static bool take_os_twin(const struct sources *sources, const struct plan_event *event,
                         struct value *value)
{
    const struct plan *plan = &sources->counting->plan;
    uint8_t columns[EVENT_MAX_TERMS];
    unsigned inputs = 0;
    for (size_t i = event_os_twins(plan, event, columns); i--;)
        inputs |= OS_BIT(columns[i]);
    if (!inputs || inputs & (sources->reading->os_failed | sources->reading->os_unread))
        return false;
    struct value twin = reading_value_from_os(plan, event, sources->reading, NULL);
    twin.count = later(twin.count, value->count);
    *value = mark_os_value(sources, twin, inputs);
    return true;
}

static struct value event_value(const struct sources *sources, size_t column, bool is_sample,
                                bool *is_late)
{
    const struct plan *plan = &sources->counting->plan;
    const struct plan_event *event = &plan->events[column - OS_COLUMN_COUNT];
    if (event->source != SOURCE_KERNEL)
        return reading_value(plan, sources->reading, column);
    enum counter_class kind = counting_class_of(&plan->groups[event->group]);
    const char *failure = sources->reading->failure = sources->failure[kind];
    bool began_late = sources->is_own[kind] && sources->thread->own.is_late;
    struct value value = reading_value(plan, sources->reading, column);
    /* Samples keep to the counter, so that their differences hold. */
    if ((failure || (began_late && !is_sample)) && take_os_twin(sources, event, &value))
        return value;
    *is_late |= began_late;
    return is_sample && failure == still_running ? (struct value){.state = VALUE_UNREAD} : value;
}

void thread_values_get(struct watched_thread *thread, bool is_sample, struct thread_values *values)
{
    const struct counting *counting = &thread->process->watch->counting;
    size_t size = sizeof(struct reading) + counting->slot_count * sizeof(uint64_t);
    struct sources sources = {
        .thread = thread, .counting = counting, .reading = memset(alloca(size), 0, size)};
    read_events(&sources);
    read_os_columns(&sources, is_sample, values);
    for (size_t column = 0; column < column_count(&counting->plan); column++) {
        unsigned inputs = os_inputs(&counting->plan, column);
        values->counts[column] =
            inputs ? mark_os_value(&sources,
                                   reading_value(&counting->plan, sources.reading, column), inputs)
                   : event_value(&sources, column, is_sample, &values->is_late);
    }
    /* Nothing told us when it ended, so that was taken to be halfway between two polls. */
    struct value *wall = &values->counts[OS_WALL_NS];
    if (thread->gone_ns && !thread->end_ns && !values->is_cut_short) {
        wall->state = VALUE_ESTIMATED;
        wall->enabled_ns = later(wall->count, 1);
        wall->raw = wall->running_ns = later(excess(thread->polled.time_ns, thread->start_ns), 1);
    }
}
