#include "config/columns.h"

#include "base/spelling.h"

const struct os_column_info os_columns[OS_COLUMN_COUNT] = {
    [OS_WALL_NS] = {"wall_ns", "wall", "Real time from the thread's start to its end"},
    [OS_CPU_NS] = {"cpu_ns", "cpu", "Time on a core"},
    [OS_USER_NS] = {"user_ns", "user", "CPU time in the program"},
    [OS_SYSTEM_NS] = {"system_ns", "system", "CPU time in the kernel"},
    [OS_RUN_QUEUE_NS] = {"run_queue_ns", "queued", "Time spent waiting for a core"},
    [OS_MINOR_FAULTS] = {"minor_faults", "faults", "Page faults served from memory"},
    [OS_MAJOR_FAULTS] = {"major_faults", "major", "Page faults that waited for storage"},
    [OS_VOLUNTARY_SWITCHES] = {"voluntary_switches", "sleeps", "Times that the thread blocked"},
    [OS_INVOLUNTARY_SWITCHES] = {"involuntary_switches", "preempts",
                                 "Times that the thread was taken off its core"},
};

int os_column_find(const char *name)
{
    for (int column = 0; column < OS_COLUMN_COUNT; column++) {
        if (spelling_same(name, os_columns[column].name))
            return column;
    }
    return -1;
}
