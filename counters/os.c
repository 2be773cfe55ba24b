#include "counters/os.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/system.h"

/* CPU time is exact, while its split is sampled at ticks. So the split only gives the ratio. */
static void split_cpu_time(uint64_t *slots, uint64_t user, uint64_t system)
{
    uint64_t cpu_ns = slots[OS_CPU_NS];
    slots[OS_SYSTEM_NS] = system ? (uint64_t)((__uint128_t)cpu_ns * system / (user + system)) : 0;
    slots[OS_USER_NS] = cpu_ns - slots[OS_SYSTEM_NS];
}

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

/* A system call, since tools such as libfaketime replace clock_gettime. */
static bool read_clocks(clockid_t cpu_clock, uint64_t *slots)
{
    struct timespec cpu = {0};
    bool known = SYSTEM_CALL(SYS_clock_gettime, cpu_clock, &cpu) == 0;
    slots[OS_CPU_NS] = timespec_ns(&cpu);
    slots[OS_WALL_NS] = clock_ns(CLOCK_MONOTONIC);
    return known;
}

static void read_usage(clockid_t cpu_clock, int who, uint64_t *slots)
{
    struct rusage usage = {0};
    read_clocks(cpu_clock, slots);
    SYSTEM_CALL(SYS_getrusage, who, &usage);
    split_cpu_time(slots, microseconds(usage.ru_utime), microseconds(usage.ru_stime));
    slots[OS_MINOR_FAULTS] = (uint64_t)usage.ru_minflt;
    slots[OS_MAJOR_FAULTS] = (uint64_t)usage.ru_majflt;
    slots[OS_VOLUNTARY_SWITCHES] = (uint64_t)usage.ru_nvcsw;
    slots[OS_INVOLUNTARY_SWITCHES] = (uint64_t)usage.ru_nivcsw;
}

void os_read_self(uint64_t *slots)
{
    read_usage(CLOCK_THREAD_CPUTIME_ID, RUSAGE_THREAD, slots);
}

void os_read_process(uint64_t *slots)
{
    read_usage(CLOCK_PROCESS_CPUTIME_ID, RUSAGE_SELF, slots);
}

bool os_others_have_run(void)
{
    struct usage all;
    struct usage own;
    read_clocks(CLOCK_PROCESS_CPUTIME_ID, all.of);
    read_clocks(CLOCK_THREAD_CPUTIME_ID, own.of);
    return all.of[OS_CPU_NS] > own.of[OS_CPU_NS];
}

/* The kernel names a thread's scheduler clock by its inverted tid, above three bits of kind. */
enum { CLOCK_KIND_BITS = 3, THREAD_SCHEDULER_CLOCK = 6 };

/* The kernel gives a thread's clock only to its own process. */
static bool read_clocks_from_outside(pid_t tid, uint64_t *slots)
{
    struct proc_schedule schedule = {0};
    bool known = proc_read_schedule(&(struct proc_task){.tid = tid}, &schedule);
    slots[OS_CPU_NS] = schedule.cpu_ns;
    slots[OS_WALL_NS] = clock_ns(CLOCK_MONOTONIC);
    return known;
}

bool os_read_clocks(pid_t tid, uint64_t *slots)
{
    if (proc_acts_for_other())
        return read_clocks_from_outside(tid, slots);
    return read_clocks((clockid_t)(~(unsigned)tid << CLOCK_KIND_BITS | THREAD_SCHEDULER_CLOCK),
                       slots);
}

bool os_read_usage(const struct proc_task *task, const struct proc_stat *stat, uint64_t *slots)
{
    slots[OS_MINOR_FAULTS] = stat->minor_faults;
    slots[OS_MAJOR_FAULTS] = stat->major_faults;
    split_cpu_time(slots, stat->user_ticks, stat->system_ticks);
    char status[PROC_STATUS_SIZE];
    return proc_read(task, "status", status, sizeof(status)) > 0 &&
           proc_status_number(status,
                              "\nvoluntary_ctxt_switches:", &slots[OS_VOLUNTARY_SWITCHES]) &&
           proc_status_number(status,
                              "\nnonvoluntary_ctxt_switches:", &slots[OS_INVOLUNTARY_SWITCHES]);
}

size_t os_read_io(const struct proc_task *task, uint64_t *slots)
{
    char io[256];
    long length = proc_read(task, "io", io, sizeof(io));
    bool is_read = length > 0 && proc_status_number(io, "rchar:", &slots[OS_READ_BYTES]) &&
                   proc_status_number(io, "\nwchar:", &slots[OS_WRITTEN_BYTES]) &&
                   proc_status_number(io, "\nread_bytes:", &slots[OS_DISK_READ_BYTES]) &&
                   proc_status_number(io, "\nwrite_bytes:", &slots[OS_DISK_WRITTEN_BYTES]);
    return is_read ? (size_t)length : 0;
}

bool os_read_other(pid_t tid, uint64_t *slots)
{
    struct proc_task task = {.tid = tid};
    struct proc_stat stat;
    return proc_read_stat(&task, &stat) && os_read_usage(&task, &stat, slots);
}

bool os_read_run_queue(pid_t tid, uint64_t *slots)
{
    struct proc_schedule schedule;
    if (!proc_read_schedule(&(struct proc_task){.tid = tid}, &schedule) || !schedule.turns)
        return false;
    slots[OS_RUN_QUEUE_NS] = schedule.run_queue_ns;
    return true;
}

bool os_read_name(pid_t tid, char name[THREAD_NAME_SIZE])
{
    if (!tid)
        return SYSTEM_CALL(SYS_prctl, PR_GET_NAME, name) == 0;
    return proc_read_name(&(struct proc_task){.tid = tid}, name);
}

unsigned os_count_living_threads(pid_t pid)
{
    struct proc_stat stat;
    if (!proc_read_stat(&(struct proc_task){.tid = pid}, &stat))
        return 0;
    /* A main thread that has ended stays in the count, as a zombie. */
    return stat.thread_count - (stat.state == 'Z');
}

bool os_read_start(pid_t tid, uint64_t *start_ns)
{
    struct proc_stat stat;
    if (!proc_read_stat(&(struct proc_task){.tid = tid}, &stat))
        return false;
    *start_ns = proc_start_ns(&stat);
    return true;
}
