#include "tools/watcher/family.h"

#include <stdlib.h>
#include <sys/ioctl.h>

#include "tools/util/cli.h"
#include "tools/watcher/counting.h"

/* Counters that start or stop one after the other do not quite agree on their time. */
#define SKEW_NS (20 * NS_PER_US)

struct family {
    struct watch *watch;
    size_t index; /* among the watch's families */
    pid_t root_tid;
    struct watched_thread *root;
    size_t member_count;
    bool with_hardware;
    /*
     * An event that is not inherited. If a child had a copy of each of the root's events, the
     * kernel could swap the two sets, and the child's counts would never be reported.
     */
    struct descriptor anchor;
    /*
     * The kernel reports only for inherited events that are bound to a CPU. So each CPU has a row
     * here: the groups' descriptors, and then the tracker's.
     */
    struct descriptor *events;
    size_t cpu_count;
    size_t row_length;
    size_t counter_count; /* that are open, and so the reports that a thread's end brings */
    uint64_t *reported;   /* the slots of all reports so far, summed */
};

static int open_group(struct family *family, const struct plan_group *group, size_t cpu,
                      struct family_request request)
{
    struct descriptor *row = &family->events[cpu * family->row_length];
    bool must_wait = family->watch->is_warming_up;
    struct perf_event_attr base = reports_attributes;
    base.inherit = base.inherit_stat = true;
    base.enable_on_exec = request.at_exec && !must_wait;
    int error = kernel_group_open(
        group, &(struct counter_target){.tid = request.tid, .cpu = (int)cpu, .base = &base}, row);
    if (error == -ENOENT && group->core_kind)
        return 0;
    if (!error && must_wait)
        ioctl(row[group->first_descriptor].fd, PERF_EVENT_IOC_DISABLE, 0);
    for (size_t i = 0; i < group_opened_count(group) && !error; i++) {
        size_t counter = group->first_descriptor + i;
        error = reports_connect(family->watch, cpu, (long)counter, row[counter].fd);
        family->counter_count++;
    }
    return error;
}

static int open_tracker(struct family *family, size_t cpu, struct family_request request)
{
    struct descriptor *tracker = &family->events[(cpu + 1) * family->row_length - 1];
    struct perf_event_attr base = reports_attributes;
    base.inherit = base.task = base.comm = base.comm_exec = true;
    base.enable_on_exec = request.at_exec;
    struct counter_target target = {.tid = request.tid, .cpu = (int)cpu, .base = &base};
    int error = kernel_open_counter(&reports_dummy, &target, -1, tracker);
    if (!error)
        error = reports_connect(family->watch, cpu, REPORTS_TRACKER, tracker->fd);
    if (!error && !request.at_exec)
        ioctl(tracker->fd, PERF_EVENT_IOC_ENABLE, 0);
    return error;
}

static int open_events(struct family *family, struct family_request request)
{
    const struct counting *counting = &family->watch->counting;
    struct counter_target root = {.tid = request.tid, .cpu = -1};
    int error = kernel_open_counter(&reports_dummy, &root, -1, &family->anchor);
    for (size_t cpu = 0; cpu < family->cpu_count; cpu++) {
        for (size_t i = 0; i < counting->group_count && !error; i++) {
            if (reports_cover(family->watch, cpu) &&
                family_counts(family, counting_class_of(&counting->groups[i])))
                error = open_group(family, &counting->groups[i], cpu, request);
        }
    }
    /* These come last, so that a thread whose start we hear of has every counter. */
    for (size_t cpu = 0; cpu < family->cpu_count && !error; cpu++) {
        if (reports_cover(family->watch, cpu))
            error = open_tracker(family, cpu, request);
    }
    return error;
}

struct family *family_open(struct watch *watch, struct family_request request)
{
    const struct counting *counting = &watch->counting;
    size_t cpu_count = counting->group_count ? reports_prepare(watch) : 0;
    size_t row_length = counting->descriptor_count + 1;
    if (!cpu_count ||
        !watch_take_descriptors(watch, cpu_count * row_length + 1, !watch->family_count))
        return NULL;
    struct family *family = must_allocate(1, sizeof(*family));
    *family =
        (struct family){.watch = watch,
                        .index = watch->family_count,
                        .root_tid = request.tid,
                        .with_hardware = request.with_hardware,
                        .events = must_allocate(cpu_count * row_length, sizeof(struct descriptor)),
                        .cpu_count = cpu_count,
                        .row_length = row_length,
                        .reported = must_allocate(counting->slot_count, sizeof(uint64_t))};
    *APPEND(watch->families, watch->family_count) = family;
    if (open_events(family, request) == 0)
        return family;
    family_close(family);
    return NULL;
}

void family_close(struct family *family)
{
    struct watch *watch = family->watch;
    size_t count = family->cpu_count * family->row_length;
    for (size_t i = count; i--;)
        keeper.close(&family->events[i]);
    keeper.close(&family->anchor);
    watch_return_descriptors(watch, count + 1);
    watch->families[family->index] = watch->families[--watch->family_count];
    watch->families[family->index]->index = family->index;
    free(family->events);
    free(family->reported);
    free(family);
}

void family_join(struct family *family, struct watched_thread *thread)
{
    if (!family->member_count++ && family->root_tid)
        family->root = thread;
    thread->family = family;
}

void family_leave(struct watched_thread *thread)
{
    struct family *family = thread->family;
    free(thread->inherited);
    thread->family = NULL;
    thread->inherited = NULL;
    thread->inherited_count = 0;
    if (family && family->root == thread)
        family->root = NULL;
    if (family && !--family->member_count)
        family_close(family);
}

bool family_counts(const struct family *family, enum counter_class kind)
{
    return family && reports_bring_counts(family->watch) &&
           (kind == CLASS_SOFTWARE || family->with_hardware);
}

bool family_has_delivered(const struct watched_thread *thread)
{
    return thread->inherited && thread->inherited_count >= thread->family->counter_count;
}

bool family_has_root(const struct family *family, const struct watched_thread *thread)
{
    return family && family->root == thread;
}

static void add_count(const struct counting *counting, uint64_t *slots, size_t counter,
                      struct report_count count)
{
    const struct plan_group *group = counting->groups;
    while (counter >= group->first_descriptor + group_opened_count(group))
        group++;
    size_t member = counter - group->first_descriptor;
    slots += group->first_slot;
    slots[GROUP_FIRST_COUNT + group->clock_is_time + member] += count.value;
    if (member == 0)
        slots[GROUP_RUNNING_NS] += count.running_ns;
}

void family_take_count(struct watched_thread *thread, size_t counter, struct report_count count)
{
    const struct counting *counting = &thread->process->watch->counting;
    if (!thread->inherited)
        thread->inherited = must_allocate(counting->slot_count, sizeof(uint64_t));
    add_count(counting, thread->inherited, counter, count);
    if (thread != thread->family->root)
        add_count(counting, thread->family->reported, counter, count);
    thread->inherited_count++;
}

void family_settle_root(struct watched_thread *thread)
{
    struct family *family = thread->family;
    if (!family_has_root(family, thread) || family->member_count > 1 || thread->inherited_count ||
        reports_were_lost(family->watch))
        return;
    /* A read gives the sum over the root and all of its descendants. */
    for (size_t cpu = 0; cpu < family->cpu_count; cpu++) {
        struct descriptor *row = &family->events[cpu * family->row_length];
        for (size_t counter = 0; counter + 1 < family->row_length; counter++) {
            struct report_count count = {0};
            if (descriptor_read(&row[counter], &count, sizeof(count)) == sizeof(count))
                family_take_count(thread, counter, count);
        }
    }
    for (size_t slot = 0; thread->inherited && slot < family->watch->counting.slot_count; slot++)
        thread->inherited[slot] = excess(thread->inherited[slot], family->reported[slot]);
}

void family_fill_slots(const struct watched_thread *thread, uint64_t *slots)
{
    const struct counting *counting = &thread->process->watch->counting;
    memcpy(slots, thread->inherited, counting->slot_count * sizeof(*slots));
    /* The base group ran whenever the thread did, on one CPU or another. */
    uint64_t cpu_ns = counting_base_slots(counting, slots)[GROUP_RUNNING_NS];
    for (size_t i = 0; i < counting->group_count; i++) {
        const struct plan_group *group = &counting->groups[i];
        uint64_t *of_group = slots + group->first_slot;
        uint64_t running_ns = of_group[GROUP_RUNNING_NS];
        bool ran_throughout = counting_class_of(group) == CLASS_SOFTWARE ||
                              (running_ns && running_ns + SKEW_NS >= cpu_ns);
        of_group[GROUP_ENABLED_NS] = ran_throughout ? running_ns : cpu_ns;
        if (group->clock_is_time)
            of_group[GROUP_FIRST_COUNT] = running_ns;
    }
}

void families_start_counting(struct watch *watch)
{
    for (size_t i = 0; i < watch->family_count; i++) {
        const struct family *family = watch->families[i];
        for (size_t event = 0; event < family->cpu_count * family->row_length; event++) {
            bool is_tracker = (event + 1) % family->row_length == 0;
            if (family->events[event].fd && !is_tracker)
                ioctl(family->events[event].fd, PERF_EVENT_IOC_ENABLE, 0);
        }
    }
}
