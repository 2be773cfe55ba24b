#include "preload/regions/probe.h"

#include "base/system.h"
#include "preload/counters/kernel.h"
#include "preload/guard/gate.h"
#include "preload/run.h"
#include "preload/sampler.h"

struct reading *probe_new_reading(struct arena *arena)
{
    struct reading *reading = arena_alloc(arena, reading_size(&run.plan));
    if (reading)
        probe_clear(reading);
    return reading;
}

void probe_copy(struct reading *to, const struct reading *from)
{
    memcpy(to, from, reading_size(&run.plan));
}

void probe_clear(struct reading *reading)
{
    memset(reading, 0, reading_size(&run.plan));
}

struct value probe_value(const struct reading *reading, size_t column)
{
    if (column < OS_COLUMN_COUNT || run.plan.events[column - OS_COLUMN_COUNT].source != SOURCE_PAPI)
        return reading_value(&run.plan, reading, column);
    struct plan_event event = run.plan.events[column - OS_COLUMN_COUNT];
    struct plan plan = run.plan;
    event.source = SOURCE_KERNEL;
    plan.events = &event;
    return reading_value(&plan, reading, OS_COLUMN_COUNT);
}

static inline __attribute__((always_inline)) void read_events(const struct probe *probe,
                                                              struct reading *reading)
{
    struct counter_set *set = probe->counters;
    reading->failure = set->failure;
    for (size_t i = 0; i < run.plan.group_count && !reading->failure; i++) {
        const struct plan_group *group = &run.plan.groups[i];
        if (probe->pages && user_pages_read(probe->pages, group, reading->slots))
            continue;
        int error = kernel_group_read(&run.plan, group, set->descriptors, false, reading->slots);
        if (error)
            reading->failure = set->failure ? set->failure : kernel_failure(error);
    }
}

static void read_run_queue(struct probe *probe, struct reading *reading)
{
    if (run_queue_recall(&probe->run_queue, reading))
        return;
    struct gate_pass pass;
    gate_enter_shared(&pass);
    run_queue_refresh(&probe->run_queue, probe->counters, reading);
    gate_leave(&pass);
}

static bool has_time_enabled(const struct reading *reading)
{
    return run.plan.group_count && !reading->failure;
}

static uint64_t time_enabled_ns(const struct reading *reading)
{
    return reading->slots[run.plan.groups[0].first_slot + GROUP_ENABLED_NS];
}

/* A group's time enabled is the thread's CPU time, and comes at no cost. */
static uint64_t cpu_time_ns(const struct probe *probe, const struct reading *reading)
{
    return has_time_enabled(reading) ? time_enabled_ns(reading)
                                     : reading->slots[OS_CPU_NS] - probe->cpu_clock_lead_ns;
}

/* The two clocks drift apart, and the change from one to the other must not turn time back. */
static uint64_t read_cpu_clock(struct probe *probe, struct reading *reading, bool has_usage)
{
    if (!has_usage)
        os_read_clocks(probe->counters->tid, reading->slots);
    if ((int64_t)(cpu_time_ns(probe, reading) - probe->latest_cpu_ns) < 0)
        probe->cpu_clock_lead_ns = reading->slots[OS_CPU_NS] - probe->latest_cpu_ns;
    return cpu_time_ns(probe, reading);
}

/*
 * From the outside in: the run queue, real time, the other OS columns, the events. Inlined, since a
 * system call wipes the CPU's predictions, and each return after it is slow.
 */
static inline __attribute__((always_inline)) void
read_raw(struct probe *probe, struct reading *reading, unsigned columns, enum edge edge)
{
    bool has_usage = columns & ~OS_CLOCKS;
    bool has_queue = columns & OS_BIT(OS_RUN_QUEUE_NS);
    reading->os_unread = OS_ALL & ~(columns | OS_CLOCKS);
    reading->os_failed = 0;
    if (has_queue && edge == EDGE_BEGIN) {
        os_read_self(reading->slots);
        read_run_queue(probe, reading);
    }
    uint64_t wall_ns = edge == EDGE_BEGIN ? clock_ns(CLOCK_MONOTONIC) : 0;
    if (has_usage && edge == EDGE_BEGIN)
        os_read_self(reading->slots);
    read_events(probe, reading);
    if (has_usage && edge == EDGE_END)
        os_read_self(reading->slots);
    probe->latest_cpu_ns = has_time_enabled(reading) ? time_enabled_ns(reading)
                                                     : read_cpu_clock(probe, reading, has_usage);
    reading->slots[OS_CPU_NS] = probe->latest_cpu_ns;
    reading->slots[OS_WALL_NS] = edge == EDGE_BEGIN ? wall_ns : clock_ns(CLOCK_MONOTONIC);
    if (has_queue && edge == EDGE_END)
        read_run_queue(probe, reading);
}

void probe_read(struct probe *probe, struct reading *reading, unsigned columns, enum edge edge)
{
    /* Asked first, so that a reading which is not of the warm-up is later than `warm`. */
    probe->warming_up = sampler_is_warming_up();
    if (probe->paused) {
        probe_copy(reading, probe->frozen);
        reading->os_unread = OS_ALL & ~(columns | OS_CLOCKS);
        return;
    }
    read_raw(probe, reading, columns, edge);
    reading_subtract(&run.plan, reading, probe->left_out);
}

void probe_convert(const struct probe *probe, struct reading *view, const struct reading *raw)
{
    probe_copy(view, probe->paused ? probe->frozen : raw);
    if (probe->paused)
        return;
    view->slots[OS_CPU_NS] = cpu_time_ns(probe, raw);
    reading_subtract(&run.plan, view, probe->left_out);
}

bool probe_pause(struct probe *probe)
{
    if (probe->paused)
        return false;
    probe_read(probe, probe->frozen, OS_ALL, EDGE_END);
    return probe->paused = true;
}

void probe_resume(struct probe *probe)
{
    read_raw(probe, probe->left_out, OS_ALL, EDGE_BEGIN);
    reading_subtract(&run.plan, probe->left_out, probe->frozen);
    probe->paused = false;
}

static unsigned columns_of_metrics(void)
{
    unsigned columns = 0;
    for (size_t i = 0; i < run.settings.metric_count; i++) {
        const struct formula *formula = run.settings.metrics[i].formula;
        for (size_t input = 0; input < formula_input_count(formula); input++) {
            int column = os_column_find(formula_input_name(formula, input));
            columns |= column < 0 ? 0 : OS_BIT(column);
        }
    }
    return columns;
}

/* All but the clocks cost system calls, so they are read if asked for, or if there is no event. */
static unsigned choose_region_columns(void)
{
    unsigned columns = OS_CLOCKS | run.settings.os_columns_named | columns_of_metrics();
    bool needs_usage = !run.plan.group_count;
    for (size_t i = 0; i < run.plan.event_count; i++)
        needs_usage |= run.plan.events[i].source == SOURCE_OS;
    return needs_usage ? columns | (OS_ALL & ~OS_BIT(OS_RUN_QUEUE_NS)) : columns;
}

void probe_open(struct probe *probe, struct thread *thread)
{
    probe->counters = thread->counters;
    probe->region_columns = choose_region_columns();
    probe->run_queue.switches = UINT64_MAX;
    probe->latest_cpu_ns = 0;
    probe->paused = true;
    probe_clear(probe->frozen);
    probe_clear(probe->warm);

    struct reading *first = probe->left_out;
    read_events(probe, first);
    os_read_clocks(thread->tid, first->slots);
    probe->cpu_clock_lead_ns =
        has_time_enabled(first) ? first->slots[OS_CPU_NS] - time_enabled_ns(first) : 0;
    probe->pages = user_pages_map(thread->counters, first);
}

void probe_close(struct probe *probe)
{
    user_pages_unmap(probe->pages, &run.plan);
    probe->pages = NULL;
}
