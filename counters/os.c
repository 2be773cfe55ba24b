#include "counters/os.h"

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/system.h"
#include "base/text.h"
#include "counters/proc.h"

/* Fields of /proc/PID/stat, counted from the parenthesis that closes the name. */
enum {
    STAT_MINOR = 8,
    STAT_MAJOR = 10,
    STAT_USER = 12,
    STAT_SYSTEM = 13,
    STAT_THREADS = 18,
    STAT_START = 20
};
enum { STAT_SIZE = 1024 };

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

pid_t os_tid_of(pthread_t thread)
{
    clockid_t clock = 0;
    return pthread_getcpuclockid(thread, &clock) == 0 ? (pid_t)(~(unsigned)clock >> CLOCK_KIND_BITS)
                                                      : 0;
}

bool os_read_clocks(pid_t tid, uint64_t *slots)
{
    return read_clocks((clockid_t)(~(unsigned)tid << CLOCK_KIND_BITS | THREAD_SCHEDULER_CLOCK),
                       slots);
}

/* The name may hold spaces and parentheses, so the fields start at the last closing one. */
static const char *read_stat(pid_t tid, char stat[STAT_SIZE])
{
    return proc_read_thread_file(tid, "stat", stat, STAT_SIZE) ? strrchr(stat, ')') : NULL;
}

bool os_read_other(pid_t tid, uint64_t *slots)
{
    char content[PROC_STATUS_SIZE];
    const char *fields = read_stat(tid, content);
    if (!fields)
        return false;
    slots[OS_MINOR_FAULTS] = proc_field(fields, STAT_MINOR);
    slots[OS_MAJOR_FAULTS] = proc_field(fields, STAT_MAJOR);
    split_cpu_time(slots, proc_field(fields, STAT_USER), proc_field(fields, STAT_SYSTEM));
    return proc_read_thread_file(tid, "status", content, sizeof(content)) &&
           proc_status_number(content,
                              "\nvoluntary_ctxt_switches:", &slots[OS_VOLUNTARY_SWITCHES]) &&
           proc_status_number(content,
                              "\nnonvoluntary_ctxt_switches:", &slots[OS_INVOLUNTARY_SWITCHES]);
}

bool os_read_run_queue(pid_t tid, uint64_t *slots)
{
    /* Time on a core, time waiting, time slices. A kernel that does not keep them prints zeros. */
    char content[80];
    if (!proc_read_thread_file(tid, "schedstat", content, sizeof(content)) ||
        !proc_field(content, 2))
        return false;
    slots[OS_RUN_QUEUE_NS] = proc_field(content, 1);
    return true;
}

bool os_read_name(pid_t tid, char name[THREAD_NAME_SIZE])
{
    if (!tid)
        return SYSTEM_CALL(SYS_prctl, PR_GET_NAME, name) == 0;
    char line[THREAD_NAME_SIZE + 1];
    if (!proc_read_thread_file(tid, "comm", line, sizeof(line)))
        return false;
    struct text text = text_in(name, THREAD_NAME_SIZE);
    text_add_bytes(&text, line, strlen(line) - 1);
    return true;
}

unsigned os_count_living_threads(pid_t pid)
{
    char stat[STAT_SIZE];
    const char *fields = read_stat(pid, stat);
    /* A main thread that has ended stays in the count, as a zombie. */
    return fields ? (unsigned)proc_field(fields, STAT_THREADS) - (fields[2] == 'Z') : 0;
}

bool os_read_start(pid_t tid, uint64_t *start_ns)
{
    char stat[STAT_SIZE];
    const char *fields = read_stat(tid, stat);
    if (!fields)
        return false;
    uint64_t since_boot_ns =
        proc_field(fields, STAT_START) * (NS_PER_SECOND / getauxval(AT_CLKTCK));
    uint64_t age_ns = clock_ns(CLOCK_BOOTTIME) - since_boot_ns;
    *start_ns = clock_ns(CLOCK_MONOTONIC) - age_ns;
    return true;
}
