/* What this machine allows, and why it refuses a counter. */
#ifndef THREADSTAT_MACHINE_H
#define THREADSTAT_MACHINE_H

#include <limits.h>

#include "base/arena.h"
#include "base/text.h"
#include "counters/spec.h"

#define MACHINE_UNKNOWN INT_MIN
#define MACHINE_PMU_DIRECTORY "/sys/bus/event_source/devices"

/* The number in a file such as those in /proc/sys, or MACHINE_UNKNOWN. */
int machine_read_number(const char *path);
int machine_paranoid(void);
/* Whether the NMI watchdog is on, and so may hold a counter on each core. */
bool machine_has_watchdog(void);

/* How many seccomp filters this thread is under. Kernels before 5.9 only tell 1 from none. */
unsigned machine_seccomp_filters(void);
/*
 * Whether a seccomp filter answers perf_event_open by killing; a throwaway child finds out. If so,
 * no counter is opened from now on. Call it before the first.
 */
bool machine_heed_seccomp(void);

struct machine_pmu {
    int error; /* 0 if this user can count cycles, else a negative errno */
    uint32_t core_types[MAX_CORE_TYPES]; /* the perf types of a hybrid CPU's PMUs */
    char core_names[MAX_CORE_TYPES][32]; /* as in /sys, such as cpu_atom */
    size_t core_type_count;              /* 0 if all cores are of one kind */
};

/* Tried the first time. */
const struct machine_pmu *machine_pmu(void);

/* Which kind of core has the PMU of this perf type, from 1; or 0. */
unsigned machine_core_kind(const struct machine_pmu *pmu, uint32_t type);

/* Adds the number of counters, as "8" or "8 on cpu_core, 6 on cpu_atom". */
void machine_add_counters(struct text *text);

/* Fills in the kinds of core from the PMUs under `directory`. */
void machine_find_core_types(const char *directory, struct machine_pmu *pmu);

/* The cause and the remedy for a negative errno from opening `spec`, or NULL without memory. */
const char *machine_explain(struct arena *arena, const struct counter_spec *spec, int error);
/* The same for the error of `machine_pmu`. */
const char *machine_explain_no_pmu(struct arena *arena);

#endif
