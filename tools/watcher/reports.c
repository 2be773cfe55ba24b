/*
 * A ring is safe for one writer at a time. Starts, names and ends are written by the CPU on which
 * they happen, so each CPU has a ring for them. But a thread that ends writes its counts for all
 * CPUs, and only a lock in each counter keeps two such threads apart. So each counter has a ring
 * of its own on each CPU, where `perf record` would have them share one.
 */
#include "tools/watcher/reports.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "tools/util/cli.h"
#include "tools/watcher/ring.h"

/* A process can end with all of its threads at once, and the largest ring takes 13,000 ends. */
enum {
    LARGEST_RING = 512 * 1024,
    LEAST_MEMORY = 6 * 1024 * 1024,
    MEMORY_PER_CPU = 384 * 1024,
    WAKING_BYTES = 4096
};

struct held_ring {
    struct descriptor holder;
    struct ring ring;
};

struct reports {
    size_t cpu_count;
    size_t rings_per_cpu;    /* the tracker's, and then the counters' */
    struct held_ring *rings; /* unmapped for a CPU that is offline */
    struct pollfd *wakers;
    size_t waker_count;
    struct kernel_report *items;
    size_t count, capacity;
    bool has_lost;
    bool bring_counts;
};

const struct counter_spec reports_dummy = {
    .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = true};

/* Every record ends with its time. */
const struct perf_event_attr reports_attributes = {.sample_type = PERF_SAMPLE_TIME,
                                                   .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
                                                   .sample_id_all = true,
                                                   .use_clockid = true,
                                                   .clockid = CLOCK_MONOTONIC};

static size_t ring_size(const struct reports *reports)
{
    size_t memory = later(LEAST_MEMORY, MEMORY_PER_CPU * reports->cpu_count);
    size_t size = LARGEST_RING;
    while (size * reports->cpu_count * reports->rings_per_cpu > memory)
        size /= 2;
    return size;
}

/* Returns 0 or -errno. */
static int open_rings_of(struct watch *watch, size_t cpu)
{
    struct reports *reports = watch->reports;
    struct held_ring *rings = &reports->rings[cpu * reports->rings_per_cpu];
    int error = 0;
    for (size_t i = 0; i < reports->rings_per_cpu && !error; i++) {
        /* A wake-up for each record costs the program, and pays only if we then open counters. */
        struct perf_event_attr base = reports_attributes;
        bool is_urgent = reports_are_urgent(watch);
        base.watermark = true;
        base.wakeup_watermark = i ? 0 : is_urgent ? 1 : WAKING_BYTES;
        struct counter_target target = {.cpu = (int)cpu, .base = &base};
        error = kernel_open_counter(&reports_dummy, &target, -1, &rings[i].holder);
        if (!error)
            error = ring_map(&rings[i].ring, rings[i].holder.fd, ring_size(reports));
    }
    if (!error)
        *APPEND(reports->wakers, reports->waker_count) =
            (struct pollfd){.fd = rings->holder.fd, .events = POLLIN};
    return error;
}

static bool note_count(void *has_arrived, const struct perf_event_header *record)
{
    *(bool *)has_arrived |= record->type == PERF_RECORD_READ;
    return true;
}

static int end_at_once(void *unused)
{
    return unused != NULL;
}

/* Some kernels, such as Debian's 6.12, never report an ended thread's counts. So we try it. */
static bool try_a_count(void)
{
    struct perf_event_attr base = {.inherit = true, .inherit_stat = true};
    struct counter_target inherited = {.cpu = sched_getcpu(), .base = &base};
    struct descriptor anchor = {0};
    struct held_ring held = {0};
    bool has_arrived = false;
    if (kernel_open_counter(&reports_dummy, TARGET_THIS_THREAD, -1, &anchor) == 0 &&
        kernel_open_counter(&reports_dummy, &inherited, -1, &held.holder) == 0 &&
        ring_map(&held.ring, held.holder.fd, 0) == 0) {
        _Alignas(16) char stack[4096];
        pid_t child = clone(end_at_once, stack + sizeof(stack), CLONE_VM | CLONE_FILES, NULL);
        if (child > 0 && waitpid(child, NULL, __WALL) == child)
            ring_read(&held.ring, note_count, &has_arrived);
    }
    ring_unmap(&held.ring);
    keeper.close(&held.holder);
    keeper.close(&anchor);
    return has_arrived;
}

size_t reports_prepare(struct watch *watch)
{
    if (watch->reports)
        return watch->reports->waker_count ? watch->reports->cpu_count : 0;
    struct reports *reports = watch->reports = must_allocate(1, sizeof(*reports));
    size_t cpu_count = (size_t)get_nprocs_conf();
    reports->bring_counts = try_a_count();
    reports->rings_per_cpu = 1 + (reports->bring_counts ? watch->counting.descriptor_count : 0);
    if (!watch_take_descriptors(watch, cpu_count * reports->rings_per_cpu, true))
        return 0;
    reports->cpu_count = cpu_count;
    reports->rings = must_allocate(cpu_count * reports->rings_per_cpu, sizeof(*reports->rings));
    for (size_t cpu = 0; cpu < cpu_count; cpu++) {
        /* Counts that left out a CPU would be false. */
        int error = open_rings_of(watch, cpu);
        if (error && error != -ENODEV) {
            reports->waker_count = 0;
            return 0;
        }
    }
    return cpu_count;
}

bool reports_bring_counts(const struct watch *watch)
{
    return watch->reports && watch->reports->bring_counts;
}

bool reports_are_urgent(const struct watch *watch)
{
    return !reports_bring_counts(watch) ||
           (watch->options.is_live && watch->counting.plan.group_count);
}

bool reports_cover(const struct watch *watch, size_t cpu)
{
    return watch->reports->rings[cpu * watch->reports->rings_per_cpu].ring.control;
}

int reports_connect(const struct watch *watch, size_t cpu, long counter, int fd)
{
    const struct reports *reports = watch->reports;
    const struct held_ring *held =
        &reports->rings[cpu * reports->rings_per_cpu + (size_t)(counter + 1)];
    return (int)SYSTEM_CALL(SYS_ioctl, fd, PERF_EVENT_IOC_SET_OUTPUT, held->holder.fd);
}

/* The records, as perf_event_open(2) lays them out for our attributes. */
union record {
    struct perf_event_header header;
    struct {
        struct perf_event_header header;
        uint32_t pid, ppid, tid, ptid;
    } task;
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        char name[THREAD_NAME_SIZE];
    } comm;
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        struct report_count count;
    } read;
};

struct listener {
    struct reports *reports;
    uint64_t until_ns;
    size_t ring; /* among those of its CPU */
};

static void keep(struct reports *reports, const struct kernel_report *report)
{
    if (reports->count == reports->capacity) {
        reports->capacity = 2 * reports->capacity + 64;
        reports->items =
            must_exist(reallocarray(reports->items, reports->capacity, sizeof(*report)));
    }
    reports->items[reports->count++] = *report;
}

static bool hear(void *context, const struct perf_event_header *header)
{
    struct listener *listener = context;
    const union record *record = (const void *)header;
    struct kernel_report report = {0};
    memcpy(&report.time_ns, (const char *)header + header->size - sizeof(uint64_t),
           sizeof(uint64_t));
    if (report.time_ns > listener->until_ns)
        return false;
    if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
        report.kind = header->type == PERF_RECORD_FORK ? REPORT_BIRTH : REPORT_END;
        report.tid = (pid_t)record->task.tid;
        report.creator = (pid_t)record->task.ptid;
    } else if (header->type == PERF_RECORD_COMM) {
        report.kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? REPORT_EXEC : REPORT_NAME;
        report.tid = (pid_t)record->comm.tid;
        memcpy(report.name, record->comm.name, strnlen(record->comm.name, THREAD_NAME_SIZE - 1));
    } else if (header->type == PERF_RECORD_READ && listener->ring) {
        report.kind = REPORT_COUNT;
        report.tid = (pid_t)record->read.tid;
        report.counter = listener->ring - 1;
        report.count = record->read.count;
    } else {
        return true;
    }
    report.pid = (pid_t)record->task.pid;
    keep(listener->reports, &report);
    return true;
}

static int compare_times(const void *left, const void *right)
{
    const struct kernel_report *a = left;
    const struct kernel_report *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (int)a->kind - (int)b->kind;
}

const struct kernel_report *reports_read(struct watch *watch, size_t *count)
{
    struct reports *reports = watch->reports;
    *count = 0;
    if (!reports)
        return NULL;
    reports->count = 0;
    /* A later record could follow from one that reaches its ring after we have passed there. */
    struct listener listener = {.reports = reports, .until_ns = clock_ns(CLOCK_MONOTONIC)};
    for (size_t i = 0; i < reports->cpu_count * reports->rings_per_cpu; i++) {
        listener.ring = i % reports->rings_per_cpu;
        if (!ring_read(&reports->rings[i].ring, hear, &listener)) {
            watch->lost_records++;
            reports->has_lost = true;
        }
    }
    *count = reports->count;
    if (*count)
        qsort(reports->items, *count, sizeof(*reports->items), compare_times);
    return reports->items;
}

bool reports_were_lost(const struct watch *watch)
{
    return watch->reports && watch->reports->has_lost;
}

const struct pollfd *reports_wakers(const struct watch *watch, size_t *count)
{
    *count = watch->reports ? watch->reports->waker_count : 0;
    return watch->reports ? watch->reports->wakers : NULL;
}

void reports_release(struct watch *watch)
{
    struct reports *reports = watch->reports;
    if (!reports)
        return;
    for (size_t i = 0; i < reports->cpu_count * reports->rings_per_cpu; i++) {
        ring_unmap(&reports->rings[i].ring);
        keeper.close(&reports->rings[i].holder);
    }
    free(reports->rings);
    free(reports->wakers);
    free(reports->items);
    free(reports);
}
