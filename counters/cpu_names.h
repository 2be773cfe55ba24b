/* libpfm4's names for this machine's kinds of core, such as `skx` or `adl_grt`. */
#ifndef THREADSTAT_CPU_NAMES_H
#define THREADSTAT_CPU_NAMES_H

#include <stdbool.h>
#include <stdint.h>

struct cpu_name {
    const char *name; /* or NULL */
    /*
     * Whose event names to use, or NULL. It differs from `name` where this libpfm4 is too old for
     * the CPU, but knows a relative on which the events of our own groups have the same codes.
     */
    const char *table;
};

/* `core_type` is a hybrid CPU's perf type for that kind of core, or 0. PAPI must be loaded. */
struct cpu_name cpu_names_find(uint32_t core_type);

/* Whether the event starts with `cpu::` for a CPU, or another unit, that this machine lacks. */
bool cpu_names_is_foreign(const char *event);

#endif
