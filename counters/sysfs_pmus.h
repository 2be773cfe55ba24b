/* The PMUs that the kernel describes in sysfs, with their named events and the fields of a code. */
#ifndef THREADSTAT_SYSFS_PMUS_H
#define THREADSTAT_SYSFS_PMUS_H

#include <stddef.h>

#include "counters/spec.h"

enum { PMU_NAME_SIZE = 64, PMU_EVENT_SIZE = 256 };

struct sysfs_pmu {
    char name[PMU_NAME_SIZE];
    uint32_t type;
    bool is_core;   /* it has the CPU's own counters */
    bool is_shared; /* it counts for a socket or the like, and cannot follow a thread */
};

/* Each returns false if there is no such PMU. */
bool sysfs_pmu_find(const char *name, struct sysfs_pmu *pmu);
/* `core_type` is a hybrid CPU's perf type for one kind of core, or 0. */
bool sysfs_pmu_find_core(uint32_t core_type, struct sysfs_pmu *pmu);
/* The first that can follow a thread and has an event of this name. */
bool sysfs_pmu_find_with_event(const char *event, struct sysfs_pmu *pmu);

/* Reads the terms of a named event, such as `event=0x3c,umask=1`. With a suffix, that attribute. */
bool sysfs_pmu_read_event(const struct sysfs_pmu *pmu, const char *event, const char *suffix,
                          char terms[PMU_EVENT_SIZE]);

/* Puts a value into the bits of a field such as `umask`. Returns 0, -ENOENT or -ERANGE. */
int sysfs_pmu_set_field(const struct sysfs_pmu *pmu, const char *field, uint64_t value,
                        struct counter_spec *spec);

/* Gets `pmu/event/` for each named event that can follow a thread. */
void sysfs_pmus_visit(name_visitor *visit, void *context);

#endif
