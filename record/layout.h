/* What the tables of threads and regions show by default, at exit and in a report alike. */
#ifndef THREADSTAT_RECORD_LAYOUT_H
#define THREADSTAT_RECORD_LAYOUT_H

#include <stdbool.h>

#include "config/columns.h"

enum { USUAL_THREAD_ROWS = 20, USUAL_REGION_ROWS = 10 };

/* How readily a column gives way on a narrow page: the `spare` of record/table.h. */
enum {
    SPARE_NEVER,
    SPARE_WALL,
    SPARE_CPU_SPLIT,
    SPARE_FAULTS,
    SPARE_QUEUED,
    SPARE_SPREAD,
    SPARE_MAJOR_FAULTS,
    SPARE_SLEEPS,
    SPARE_PREEMPTS
};

struct usual_column {
    enum os_column column;
    unsigned spare;
    bool only_if_not_zero;
};

/* These follow the events and the metrics. */
static const struct usual_column usual_columns[] = {
    {OS_CPU_NS, SPARE_NEVER, false},
    {OS_USER_NS, SPARE_CPU_SPLIT, false},
    {OS_SYSTEM_NS, SPARE_CPU_SPLIT, false},
    {OS_RUN_QUEUE_NS, SPARE_QUEUED, false},
    {OS_MINOR_FAULTS, SPARE_FAULTS, false},
    {OS_VOLUNTARY_SWITCHES, SPARE_SLEEPS, false},
    {OS_INVOLUNTARY_SWITCHES, SPARE_PREEMPTS, false},
    {OS_MAJOR_FAULTS, SPARE_MAJOR_FAULTS, true},
};

#endif
