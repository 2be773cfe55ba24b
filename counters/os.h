/* The OS columns. Each function fills cumulative slots, indexed by column. Async-signal-safe. */
#ifndef THREADSTAT_OS_H
#define THREADSTAT_OS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "config/columns.h"
#include "counters/proc.h"

#define OS_BIT(column) (1U << (column))
#define OS_ALL (OS_BIT(OS_COLUMN_COUNT) - 1)
#define OS_IO (OS_BIT(OS_SLOT_LIMIT) - OS_BIT(OS_READ_BYTES))
#define OS_CLOCKS (OS_BIT(OS_WALL_NS) | OS_BIT(OS_CPU_NS))
/* The columns that the kernel also totals, exactly, for the process. */
#define OS_ACCOUNTED                                                         \
    (OS_BIT(OS_CPU_NS) | OS_BIT(OS_MINOR_FAULTS) | OS_BIT(OS_MAJOR_FAULTS) | \
     OS_BIT(OS_VOLUNTARY_SWITCHES) | OS_BIT(OS_INVOLUNTARY_SWITCHES))

struct usage {
    uint64_t of[OS_COLUMN_COUNT];
};

/* All columns but the run queue, which is left alone. */
void os_read_self(uint64_t *slots);
void os_read_process(uint64_t *slots);
/* Whether the process has had more CPU time than the caller. */
bool os_others_have_run(void);

/*
 * The rest return false if they cannot read. All but `os_read_clocks` open files, so the shim calls
 * them under its state lock.
 */

/* For a thread of any process. Splits the CPU time, which must be in `slots` already. */
bool os_read_usage(const struct proc_task *task, const struct proc_stat *stat, uint64_t *slots);
/*
 * For a thread of any process. Fills the OS_IO slots, and returns how many bytes it read for that,
 * or 0. The kernel adds those to the caller's own `read_bytes` afterwards.
 */
size_t os_read_io(const struct proc_task *task, uint64_t *slots);

/* These are for the threads of the caller's process. */
bool os_read_clocks(pid_t tid, uint64_t *slots);
/* What `os_read_self` adds to the clocks, which must have been read first. */
bool os_read_other(pid_t tid, uint64_t *slots);
/* When the thread began, on the monotonic clock and to within a tick. */
bool os_read_start(pid_t tid, uint64_t *start_ns);
/* For these two, `tid` is 0 for the caller. */
bool os_read_run_queue(pid_t tid, uint64_t *slots);
bool os_read_name(pid_t tid, char name[THREAD_NAME_SIZE]);
/* Of the caller's process, whose id is `pid`; or 0 if unknown. */
unsigned os_count_living_threads(pid_t pid);

#endif
