/* The OS columns. Each function fills cumulative slots, indexed by column. Async-signal-safe. */
#ifndef THREADSTAT_OS_H
#define THREADSTAT_OS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "config/columns.h"

#define OS_BIT(column) (1U << (column))
#define OS_ALL (OS_BIT(OS_COLUMN_COUNT) - 1)
#define OS_CLOCKS (OS_BIT(OS_WALL_NS) | OS_BIT(OS_CPU_NS))
/* The columns that the kernel also totals, exactly, for the process. */
#define OS_ACCOUNTED                                                         \
    (OS_BIT(OS_CPU_NS) | OS_BIT(OS_MINOR_FAULTS) | OS_BIT(OS_MAJOR_FAULTS) | \
     OS_BIT(OS_VOLUNTARY_SWITCHES) | OS_BIT(OS_INVOLUNTARY_SWITCHES))

enum { THREAD_NAME_SIZE = 16 };

struct usage {
    uint64_t of[OS_COLUMN_COUNT];
};

/* All columns but the run queue, which is left alone. */
void os_read_self(uint64_t *slots);
void os_read_process(uint64_t *slots);
/* Whether the process has had more CPU time than the caller. */
bool os_others_have_run(void);

pid_t os_tid_of(pthread_t thread);

/* The rest may read any thread of this process, and return false if they cannot. */
bool os_read_clocks(pid_t tid, uint64_t *slots);
/* These read /proc, under the state lock. What `os_read_self` adds to the clocks; needs those
 * first. */
bool os_read_other(pid_t tid, uint64_t *slots);
/* For these `tid` is 0 for the caller. */
bool os_read_run_queue(pid_t tid, uint64_t *slots);
bool os_read_name(pid_t tid, char name[THREAD_NAME_SIZE]);
/* Of this process, whose id is `pid`; or 0 if unknown. */
unsigned os_count_living_threads(pid_t pid);
/* When the thread began, on the monotonic clock and to within a tick. */
bool os_read_start(pid_t tid, uint64_t *start_ns);

#endif
