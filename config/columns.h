/* The OS columns, which every thread has whatever its events. */
#ifndef THREADSTAT_COLUMNS_H
#define THREADSTAT_COLUMNS_H

enum os_column {
    OS_WALL_NS,
    OS_CPU_NS,
    OS_USER_NS,
    OS_SYSTEM_NS,
    OS_RUN_QUEUE_NS,
    OS_MINOR_FAULTS,
    OS_MAJOR_FAULTS,
    OS_VOLUNTARY_SWITCHES,
    OS_INVOLUNTARY_SWITCHES,
    OS_COLUMN_COUNT
};

struct os_column_info {
    const char *name;    /* in the record and in formulas */
    const char *heading; /* in tables */
    const char *description;
};

extern const struct os_column_info os_columns[OS_COLUMN_COUNT];

/* The column with this name in any letter case, or -1. */
int os_column_find(const char *name);

#endif
