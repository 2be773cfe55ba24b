#include "tools/watcher/profile_events.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "counters/kernel.h"
#include "counters/resolve.h"
#include "tools/util/cli.h"
#include "tools/util/ranking.h"
#include "tools/watcher/ring.h"

/* Not a round number, so that samples do not keep step with the program's own timers. */
enum { SAMPLES_PER_SECOND = 1999 };
enum { RING_SIZE = 256 * 1024, WAKE_BYTES = 16 * 1024 };

/* An inherited event can write only to a ring of one CPU. */
struct cpu {
    int number;
    struct descriptor ring_owner;
    struct ring ring;
    pid_t last_pid, last_tid; /* that it has a record of */
};

struct profile_events {
    struct watch *watch;
    const char *column;
    bool miss_kernel;
    bool has_warned;
    struct counter_spec *specs;
    size_t spec_count;
    struct cpu *cpus;
    size_t cpu_count;
    struct descriptor *opened;
    size_t opened_count;

    /* For one reading. */
    struct profile_record *records;
    size_t record_count;
    uint64_t until_ns;
    struct cpu *current;
    struct map paths;
};

/* The records' layouts, as our attributes make them. */
struct sample_body {
    uint64_t address;
    uint32_t pid, tid;
    uint64_t time_ns, period;
};

struct mapping_body {
    uint32_t pid, tid;
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

struct task_body {
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct loss_body {
    uint64_t id, count;
};

/* Every record but a sample ends in this. */
struct trailer {
    uint32_t pid, tid;
    uint64_t time_ns;
};

static const char *choose_clock(struct profile_events *events)
{
    struct counter_spec clock = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};
    events->miss_kernel = clock.exclude_kernel = kernel_try_counter(&clock) != 0;
    if (kernel_try_counter(&clock) != 0)
        return "perf_event is denied; 'threadstat doctor' says how to allow it";
    *APPEND(events->specs, events->spec_count) = clock;
    events->column = "cpu_ns";
    return NULL;
}

static struct plan plan_of(struct watch *watch, const char *name)
{
    struct settings settings = {.events = &(struct event_request){.name = name},
                                .event_count = 1,
                                .engine = ENGINE_KERNEL,
                                .domain = watch->settings->domain};
    struct plan plan = {0};
    if (!name || plan_resolve(&plan, &watch->arena, &settings, PLAN_FOR_WATCHER) != 0)
        exit(cli_error("out of memory"));
    return plan;
}

/* Returns why it cannot be sampled, or NULL. */
static const char *choose_event(struct profile_events *events, const char *name)
{
    struct watch *watch = events->watch;
    struct plan plan = plan_of(watch, name);
    /* Where the kernel's part may not be counted, the plan takes such an event from /proc. */
    if (plan.events->source == SOURCE_OS)
        plan = plan_of(watch, arena_printf(&watch->arena, "%s:u", name));
    if (plan.events->source != SOURCE_KERNEL)
        return plan.events->missing ? plan.events->missing : "it has no counter to sample";
    for (const struct plan_event *part = plan.events; part; part = part->other_core) {
        if (part->postfix)
            return "it is a formula over several counters; sample one of those";
        for (size_t i = 0; i < part->term_count; i++)
            *APPEND(events->specs, events->spec_count) =
                plan.groups[part->group].counters[part->terms[i]];
    }
    events->column = name;
    events->miss_kernel =
        events->specs->type == PERF_TYPE_SOFTWARE && events->specs->exclude_kernel;
    return NULL;
}

static struct perf_event_attr common_attributes(void)
{
    return (struct perf_event_attr){.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
                                    .use_clockid = true,
                                    .clockid = CLOCK_MONOTONIC};
}

/* The rings belong to events on our own thread, which outlast any of the program's. */
static int open_ring(struct profile_events *events, int number)
{
    struct counter_spec nothing = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = true};
    struct perf_event_attr attributes = common_attributes();
    attributes.watermark = true;
    attributes.wakeup_watermark = WAKE_BYTES;
    struct cpu cpu = {.number = number};
    int error =
        kernel_open_counter(&nothing, &(struct counter_target){.cpu = number, .base = &attributes},
                            -1, &cpu.ring_owner);
    if (!error && (error = ring_map(&cpu.ring, cpu.ring_owner.fd, RING_SIZE)))
        keeper.close(&cpu.ring_owner);
    if (error)
        return error;
    watch_wake_on(events->watch, cpu.ring_owner.fd);
    *APPEND(events->cpus, events->cpu_count) = cpu;
    return 0;
}

static const char *open_rings(struct profile_events *events)
{
    for (int cpu = 0, count = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < count; cpu++) {
        int error = open_ring(events, cpu);
        if (error == -EPERM)
            return "too little memory may be locked for its buffers; raise `ulimit -l`";
        if (error && error != -ENODEV)
            return strerror(-error);
    }
    return NULL;
}

struct profile_events *profile_events_new(struct watch *watch)
{
    struct profile_events *events = must_allocate(1, sizeof(*events));
    const char *name = watch->settings->profile;
    events->watch = watch;
    const char *obstacle =
        strcmp(name, "cpu") == 0 ? choose_clock(events) : choose_event(events, name);
    if (!obstacle)
        obstacle = open_rings(events);
    if (!obstacle)
        return events;
    cli_warn("no profile of %s: %s", name, obstacle);
    profile_events_free(events);
    return NULL;
}

void profile_events_free(struct profile_events *events)
{
    for (size_t i = 0; i < events->opened_count; i++)
        keeper.close(&events->opened[i]);
    watch_return_descriptors(events->watch, events->opened_count);
    for (size_t i = 0; i < events->cpu_count; i++) {
        watch_forget_waker(events->watch, events->cpus[i].ring_owner.fd);
        ring_unmap(&events->cpus[i].ring);
        keeper.close(&events->cpus[i].ring_owner);
    }
    map_clear(&events->paths, NULL);
    free(events->opened);
    free(events->cpus);
    free(events->specs);
    free(events);
}

const char *profile_events_column(const struct profile_events *events)
{
    return events->column;
}

bool profile_events_miss_kernel(const struct profile_events *events)
{
    return events->miss_kernel;
}

static struct perf_event_attr sampling_attributes(bool at_exec, bool tells_of_tasks)
{
    struct perf_event_attr attributes = common_attributes();
    attributes.sample_type =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
    attributes.sample_id_all = true;
    attributes.freq = true;
    attributes.sample_freq = SAMPLES_PER_SECOND;
    attributes.inherit = true;
    attributes.enable_on_exec = at_exec;
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task =
        tells_of_tasks;
    return attributes;
}

static int open_sampler(struct profile_events *events, const struct counter_spec *spec,
                        const struct counter_target *target, const struct cpu *cpu)
{
    if (!watch_take_descriptors(events->watch, 1, target->tid == 0))
        return -EMFILE;
    struct descriptor sampler = {0};
    int error = kernel_open_counter(spec, target, -1, &sampler);
    if (error) {
        watch_return_descriptors(events->watch, 1);
        return error;
    }
    *APPEND(events->opened, events->opened_count) = sampler;
    if (ioctl(sampler.fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->ring_owner.fd) != 0 ||
        (target->tid && ioctl(sampler.fd, PERF_EVENT_IOC_ENABLE, 0) != 0))
        return -errno;
    return 0;
}

static const char *explain(int error)
{
    if (error == -EMFILE)
        return "each thread needs a descriptor for each CPU; raise `ulimit -Hn`";
    if (error == -EOPNOTSUPP)
        return "this machine can count the event, but cannot sample it";
    if (error == -EINVAL)
        return "the kernel refuses to sample it; is kernel.perf_event_max_sample_rate below 2000?";
    return strerror(-error);
}

void profile_events_cover(struct profile_events *events, pid_t tid)
{
    for (const struct cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count; cpu++) {
        bool is_first = true;
        for (size_t i = 0; i < events->spec_count; i++) {
            struct perf_event_attr attributes = sampling_attributes(tid == 0, is_first);
            struct counter_target target = {.tid = tid, .cpu = cpu->number, .base = &attributes};
            int error = open_sampler(events, &events->specs[i], &target, cpu);
            is_first = is_first && error;
            /* The event may be for another kind of core, or the thread may have ended. */
            if (!error || error == -ENOENT || error == -ESRCH || events->has_warned)
                continue;
            cli_warn("the profile lacks samples: %s", explain(error));
            events->has_warned = true;
        }
    }
}

static struct mapping decode_mapping(struct profile_events *events, const struct mapping_body *body,
                                     uint64_t time_ns)
{
    return (struct mapping){.start = body->start,
                            .end = body->start + body->size,
                            .offset = body->offset,
                            .inode = body->inode,
                            .unix_ns = watch_unix_ns(events->watch, time_ns),
                            .path = map_intern(&events->paths, body->path)};
}

/* Returns false for a record that is of no use to us. */
static bool decode_other(struct profile_events *events, const struct perf_event_header *header,
                         struct profile_record *record)
{
    const void *body = header + 1;
    const struct task_body *task = body;
    switch (header->type) {
    case PERF_RECORD_MMAP2:
        record->kind = PROFILE_MAPPING;
        record->mapping = decode_mapping(events, body, record->time_ns);
        return true;
    case PERF_RECORD_COMM:
        record->kind = PROFILE_EXEC;
        return header->misc & PERF_RECORD_MISC_COMM_EXEC;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = header->type == PERF_RECORD_FORK ? PROFILE_FORK : PROFILE_EXIT;
        record->pid = (pid_t)task->pid;
        record->tid = (pid_t)task->tid;
        record->parent_pid = (pid_t)task->parent_pid;
        return true;
    case PERF_RECORD_LOST:
        record->kind = PROFILE_LOSS;
        record->count = ((const struct loss_body *)body)->count;
        return true;
    case PERF_RECORD_THROTTLE:
        record->kind = PROFILE_THROTTLE;
        return true;
    default:
        return false;
    }
}

static bool take_record(void *context, const struct perf_event_header *header)
{
    struct profile_events *events = context;
    struct profile_record record = {0};
    bool is_useful = true;
    if (header->type == PERF_RECORD_SAMPLE) {
        const struct sample_body *sample = (const void *)(header + 1);
        bool in_user = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
        record = (struct profile_record){.kind = in_user ? PROFILE_SAMPLE : PROFILE_KERNEL_SAMPLE,
                                         .pid = (pid_t)sample->pid,
                                         .tid = (pid_t)sample->tid,
                                         .time_ns = sample->time_ns,
                                         .address = sample->address,
                                         .count = sample->period};
    } else {
        const struct trailer *trailer =
            (const void *)((const char *)header + header->size - sizeof(*trailer));
        record.pid = (pid_t)trailer->pid;
        record.tid = (pid_t)trailer->tid;
        record.time_ns = trailer->time_ns;
        is_useful = decode_other(events, header, &record);
    }
    if (record.time_ns > events->until_ns)
        return false;
    events->current->last_pid = record.pid;
    events->current->last_tid = record.tid;
    if (is_useful)
        *APPEND(events->records, events->record_count) = record;
    return true;
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(((const struct profile_record *)left)->time_ns,
                   ((const struct profile_record *)right)->time_ns);
}

/*
 * A sample on one CPU may depend on a mapping made on another. So all rings are read up to the same
 * moment, and what comes later waits for the next reading.
 */
void profile_events_read(struct profile_events *events, profile_visitor *visit, void *context)
{
    events->until_ns = clock_ns(CLOCK_MONOTONIC);
    for (struct cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count; cpu++) {
        events->current = cpu;
        if (!ring_read(&cpu->ring, take_record, events))
            *APPEND(events->records, events->record_count) =
                (struct profile_record){.kind = PROFILE_LOSS,
                                        .pid = cpu->last_pid,
                                        .tid = cpu->last_tid,
                                        .time_ns = events->until_ns,
                                        .count = 1};
    }
    if (events->record_count)
        qsort(events->records, events->record_count, sizeof(*events->records), compare_times);
    for (size_t i = 0; i < events->record_count; i++)
        visit(context, &events->records[i]);
    free(events->records);
    events->records = NULL;
    events->record_count = 0;
}
