/* The columns that need no performance counter. */
#ifndef THREADSTAT_COLUMNS_H
#define THREADSTAT_COLUMNS_H

#include <stdbool.h>

enum os_column {
    /* Every thread has these, whatever its events. */
    OS_WALL_NS,
    OS_CPU_NS,
    OS_USER_NS,
    OS_SYSTEM_NS,
    OS_RUN_QUEUE_NS,
    OS_MINOR_FAULTS,
    OS_MAJOR_FAULTS,
    OS_VOLUNTARY_SWITCHES,
    OS_INVOLUNTARY_SWITCHES,
    OS_COLUMN_COUNT,

    /*
     * The rest are optional, so that they cost nothing unless they are wanted. A user asks for one
     * as for an event, and the plan gives that event the source `os`.
     */
    OS_READ_BYTES = OS_COLUMN_COUNT,
    OS_WRITTEN_BYTES,
    OS_DISK_READ_BYTES,
    OS_DISK_WRITTEN_BYTES,
    OS_SLOT_LIMIT, /* the columns from here on have no slot in a reading */

    OS_BLOCKED_NS = OS_SLOT_LIMIT,
    OS_WAIT_MUTEX_NS,
    OS_WAIT_CONDITION_NS,
    OS_WAIT_SOCKET_NS,
    OS_WAIT_PIPE_NS,
    OS_WAIT_POLL_NS,
    OS_WAIT_DISK_NS,
    OS_WAIT_SLEEP_NS,
    OS_WAIT_CHILD_NS,
    OS_WAIT_OTHER_NS,
    /* The rest are also written unasked, wherever they apply. */
    OS_MPI_NS,
    OS_OMP_SERIAL_NS,
    OS_OMP_SPIN_NS,
    OS_PEAK_RSS_BYTES, /* of a process, and never summed */
    OS_COLUMN_LIMIT
};

enum { OS_FIRST_WAIT = OS_WAIT_MUTEX_NS, OS_WAIT_COUNT = OS_WAIT_OTHER_NS - OS_FIRST_WAIT + 1 };

static inline bool os_column_is_wait(int column)
{
    return column >= OS_FIRST_WAIT && column <= OS_WAIT_OTHER_NS;
}

struct os_column_info {
    const char *name;    /* in the record and in formulas */
    const char *heading; /* in tables */
    const char *description;
};

extern const struct os_column_info os_columns[OS_COLUMN_LIMIT];

/* Among those that every thread has: the column with this name in any letter case, or -1. */
int os_column_find(const char *name);
/* The same among the optional ones. */
int os_column_find_optional(const char *name);

#endif
