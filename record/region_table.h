/* The regions in the exit table, summed over threads. Async-signal-safe under the state lock. */
#ifndef THREADSTAT_REGION_TABLE_H
#define THREADSTAT_REGION_TABLE_H

#include "record/table.h"

/* One thread's part in a region. */
struct region_share {
    const char *name;
    const void *site; /* tells OpenMP regions of the same name apart */
    pid_t tid;
    uint64_t calls;
    bool sampled;
    bool unclosed;
    const struct value *counts;
    const struct value *wait; /* NULL unless it is an OpenMP region */
};

/* Makes the table if it is still NULL. */
void region_table_add(struct region_table **table, const struct plan *plan,
                      const struct region_share *share);
/* These take NULL for an empty table. */
struct region_table *region_table_copy(const struct region_table *table);
void region_table_destroy(struct region_table *table);
void region_table_print(struct text *text, const struct region_table *table,
                        const struct settings *settings);

#endif
