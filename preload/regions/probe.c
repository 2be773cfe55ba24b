#include "preload/regions/probe_read.h"

#include "preload/guard/descriptors.h"
#include "preload/guard/state_lock.h"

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

void probe_span(struct reading *span, const struct reading *later, const struct reading *earlier)
{
    probe_add_span(span, NULL, later, earlier);
}

struct value probe_value(const struct reading *reading, size_t column)
{
    /* The two clocks are not read at the same instant. */
    if (column == OS_WALL_NS && reading->slots[OS_WALL_NS] < reading->slots[OS_CPU_NS])
        column = OS_CPU_NS;
    if (column < OS_COLUMN_COUNT || run.plan.events[column - OS_COLUMN_COUNT].source != SOURCE_PAPI)
        return reading_value(&run.plan, reading, column);
    struct plan_event event = run.plan.events[column - OS_COLUMN_COUNT];
    struct plan plan = run.plan;
    event.source = SOURCE_KERNEL;
    plan.events = &event;
    return reading_value(&plan, reading, OS_COLUMN_COUNT);
}

static bool could_be_taken(const struct plan_group *group, const struct descriptor *descriptors)
{
    size_t copies = group_copy_count(&run.plan, group);
    const struct descriptor *leader = descriptors + group->first_descriptor;
    for (; copies--; leader += group->counter_count) {
        int fd = leader->fd;
        if (fd && !descriptor_matches(leader, fd))
            return true;
    }
    return false;
}

int probe_read_untrusted(struct probe *probe, const struct plan_group *group, uint64_t *slots)
{
    struct descriptor *descriptors = probe->counters->descriptors;
    if (!could_be_taken(group, descriptors))
        return kernel_group_read(&run.plan, group, descriptors, false, slots);
    /* Or another thread was just moving it. */
    struct lock_scope scope;
    state_lock_shared(&scope);
    int error = kernel_group_read(&run.plan, group, descriptors, true, slots);
    state_unlock(&scope);
    return error;
}

void probe_read_run_queue(struct probe *probe, struct reading *reading)
{
    if (run_queue_recall(&probe->run_queue, reading))
        return;
    struct lock_scope scope;
    state_lock_shared(&scope);
    run_queue_refresh(&probe->run_queue, probe->counters, reading);
    state_unlock(&scope);
}

static uint64_t cpu_time_ns(const struct probe *probe, const struct reading *reading)
{
    return has_time_enabled(reading) ? time_enabled_ns(reading)
                                     : reading->slots[OS_CPU_NS] - probe->cpu_clock_lead_ns;
}

/* The two clocks drift apart, and the change from one to the other must not turn time back. */
uint64_t probe_read_cpu_clock(struct probe *probe, struct reading *reading, bool has_usage)
{
    if (!has_usage)
        os_read_clocks(probe->counters->tid, reading->slots);
    if ((int64_t)(cpu_time_ns(probe, reading) - probe->latest_cpu_ns) < 0)
        probe->cpu_clock_lead_ns = reading->slots[OS_CPU_NS] - probe->latest_cpu_ns;
    return cpu_time_ns(probe, reading);
}

void probe_read(struct probe *probe, struct reading *reading, unsigned columns, enum edge edge)
{
    probe_read_inline(probe, reading, columns, edge);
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
    probe_read_raw(probe, probe->left_out, OS_ALL, EDGE_BEGIN);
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

bool probe_create(struct probe *probe, struct arena *arena)
{
    probe->answers = arena_alloc(arena, run.plan.group_count * sizeof(*probe->answers));
    probe->left_out = probe_new_reading(arena);
    probe->frozen = probe_new_reading(arena);
    probe->warm = probe_new_reading(arena);
    return probe->answers && probe->left_out && probe->frozen && probe->warm;
}

void probe_open(struct probe *probe, struct thread *thread)
{
    probe->counters = thread->counters;
    probe->region_columns = choose_region_columns();
    probe->run_queue.switches = RUN_QUEUE_UNKNOWN;
    probe->latest_cpu_ns = 0;
    probe->paused = true;
    probe_clear(probe->frozen);
    probe_clear(probe->warm);

    struct reading *first = probe->left_out;
    memset(probe->answers, 0, run.plan.group_count * sizeof(*probe->answers));
    probe_read_events(probe, first, clock_ns(CLOCK_MONOTONIC));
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
