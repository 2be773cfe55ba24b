/*
 * PAPI's other components (rapl, uncore, net, io and so on). They count for a socket, an interface
 * or the process, so each has one event set for the whole process.
 */
#ifndef THREADSTAT_COMPONENTS_H
#define THREADSTAT_COMPONENTS_H

#include "counters/reading.h"

/* Where the kernel tells how many microjoules an energy counter holds. */
#define ENERGY_RANGE_FILE "/sys/class/powercap/intel-rapl:0/max_energy_range_uj"

/*
 * Starts the plan's SOURCE_COMPONENT events, whose PAPI codes are at the same index of `codes`. One
 * that fails becomes SOURCE_NONE.
 */
void components_start(struct plan *plan, struct arena *arena, const int *codes,
                      const char *energy_range_file);
void components_stop(void);
/* In a forked child, where stopping them would stop the parent's. */
void components_forget(void);

/* Components may lock and allocate, so this is not for signal handlers. */
void components_read(void);
/* The value of one of the plan's events as last read. Async-signal-safe. */
struct value components_value(size_t event);

#endif
