#include "tools/watcher/counting.h"

#include <stdlib.h>

#include "counters/kernel.h"
#include "counters/resolve.h"
#include "tools/util/cli.h"

/* Where the kernel's own faults may not be counted, `page-faults` is the sum of two OS columns. */
static bool needs_major_faults(const struct plan *plan)
{
    for (size_t i = 0; i < plan->event_count; i++) {
        const struct plan_event *event = &plan->events[i];
        if (event->source == SOURCE_OS && memchr(event->terms, OS_MAJOR_FAULTS, event->term_count))
            return true;
    }
    return false;
}

/* Each inherited counter costs a new thread some microseconds, so the plan's serve if they can. */
static bool find_base_group(struct counting *counting)
{
    for (size_t i = 0; i < counting->group_count; i++) {
        const struct plan_group *group = &counting->groups[i];
        for (size_t member = 0; member < group->counter_count; member++) {
            const struct counter_spec *spec = &group->counters[member];
            if (counting_class_of(group) != CLASS_SOFTWARE || spec->exclude_user ||
                !counter_spec_is_software(spec, PERF_COUNT_SW_PAGE_FAULTS) ||
                needs_major_faults(&counting->plan))
                continue;
            /* That count also holds the major faults, which are few. */
            counting->base = group;
            counting->first_fault_slot = group->first_slot + GROUP_FIRST_COUNT + member;
            counting->fault_counters = 1;
            return true;
        }
    }
    return false;
}

/*
 * A thread's files in /proc vanish with it. The time for which this group ran is then the only word
 * on its CPU time, and the counter that the group needs may as well count its faults.
 */
static bool add_base_group(struct watch *watch)
{
    struct counting *counting = &watch->counting;
    struct counter_spec *specs = must_exist(arena_alloc(&watch->arena, 2 * sizeof(*specs)));
    specs[0] =
        (struct counter_spec){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS_MIN};
    counting->counts_all_faults = kernel_try_counter(specs) == 0;
    specs[0].exclude_kernel = !counting->counts_all_faults;
    if (specs[0].exclude_kernel && kernel_try_counter(specs) != 0)
        return false;
    specs[1] = specs[0];
    specs[1].config = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
    size_t count = counting->fault_counters = 1 + needs_major_faults(&counting->plan);
    counting->base = &counting->groups[counting->group_count];
    counting->first_fault_slot = counting->slot_count + GROUP_FIRST_COUNT;
    counting->groups[counting->group_count++] =
        (struct plan_group){.counters = specs,
                            .counter_count = count,
                            .first_slot = counting->slot_count,
                            .first_descriptor = counting->descriptor_count};
    counting->slot_count += GROUP_FIRST_COUNT + count;
    counting->descriptor_count += count;
    return true;
}

void counting_prepare(struct watch *watch)
{
    struct counting *counting = &watch->counting;
    struct plan *plan = &counting->plan;
    if (counting->is_ready)
        return;
    counting->is_ready = true;
    if (plan_resolve(plan, &watch->arena, watch->settings, PLAN_FOR_WATCHER) != 0)
        exit(cli_error("out of memory"));
    counting->groups =
        must_exist(arena_alloc(&watch->arena, (plan->group_count + 1) * sizeof(*plan->groups)));
    for (size_t i = 0; i < plan->group_count; i++)
        counting->groups[counting->group_count++] = plan->groups[i];
    counting->slot_count = plan->slot_count;
    counting->descriptor_count = plan->descriptor_count;
    if (!find_base_group(counting) && !add_base_group(watch))
        counting->group_count = 0;
    for (size_t i = 0; i < counting->group_count; i++)
        counting->has_class[counting_class_of(&counting->groups[i])] = true;
}

enum counter_class counting_class_of(const struct plan_group *group)
{
    return group_any_counter(group, counter_spec_is_hardware) ? CLASS_HARDWARE : CLASS_SOFTWARE;
}

const uint64_t *counting_base_slots(const struct counting *counting, const uint64_t *slots)
{
    return slots + counting->base->first_slot;
}

static size_t descriptors_of(const struct counting *counting, enum counter_class kind)
{
    size_t count = 0;
    for (size_t i = 0; i < counting->group_count; i++) {
        if (counting_class_of(&counting->groups[i]) == kind)
            count += group_opened_count(&counting->groups[i]);
    }
    return count;
}

static void close_class(struct watched_thread *thread, enum counter_class kind)
{
    struct watch *watch = thread->process->watch;
    const struct counting *counting = &watch->counting;
    for (size_t i = 0; i < counting->group_count; i++) {
        if (counting_class_of(&counting->groups[i]) == kind)
            kernel_group_close(&counting->groups[i], thread->own.descriptors);
    }
    watch_return_descriptors(watch, descriptors_of(counting, kind));
    thread->own.is_open[kind] = false;
}

static const char *explain(int error)
{
    switch (error) {
    case -EMFILE:
    case -ENFILE:
        return "threadstat has too few descriptors for so many threads; raise `ulimit -Hn`";
    case -ESRCH:
        return "too brief to be counted from outside";
    case -EACCES:
    case -EPERM:
        return "only root may count a process that is setuid or another user's";
    default:
        return kernel_failure(error);
    }
}

void own_counters_open(struct watched_thread *thread, enum counter_class kind, bool at_exec)
{
    struct watch *watch = thread->process->watch;
    const struct counting *counting = &watch->counting;
    struct own_counters *own = &thread->own;
    if (!counting->has_class[kind] || own->is_open[kind])
        return;
    if (!watch_take_descriptors(watch, descriptors_of(counting, kind), true)) {
        own->failure = explain(-EMFILE);
        return;
    }
    if (!own->descriptors)
        own->descriptors = must_allocate(counting->descriptor_count, sizeof(*own->descriptors));
    struct perf_event_attr base = {.enable_on_exec = at_exec};
    struct counter_target target = {.tid = thread->task.tid, .cpu = -1, .base = &base};
    int error = 0;
    for (size_t i = 0; i < counting->group_count && !error; i++) {
        if (counting_class_of(&counting->groups[i]) == kind)
            error = kernel_group_open(&counting->groups[i], &target, own->descriptors);
    }
    own->is_open[kind] = true;
    if (error) {
        close_class(thread, kind);
        own->failure = explain(error);
    }
}

bool own_counters_read(struct watched_thread *thread, enum counter_class kind, uint64_t *slots)
{
    const struct counting *counting = &thread->process->watch->counting;
    bool is_read = thread->own.is_open[kind];
    for (size_t i = 0; i < counting->group_count && is_read; i++) {
        const struct plan_group *group = &counting->groups[i];
        if (counting_class_of(group) == kind)
            is_read = kernel_group_read_counts(group, thread->own.descriptors, false, slots) == 0;
    }
    return is_read;
}

void own_counters_close(struct watched_thread *thread)
{
    for (enum counter_class kind = 0; kind < CLASS_COUNT; kind++) {
        if (thread->own.is_open[kind])
            close_class(thread, kind);
    }
    free(thread->own.descriptors);
    thread->own.descriptors = NULL;
}
