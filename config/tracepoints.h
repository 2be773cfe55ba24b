/* The kernel's tracepoints, which tracefs lists as `system:name`. */
#ifndef THREADSTAT_TRACEPOINTS_H
#define THREADSTAT_TRACEPOINTS_H

#include <stdint.h>

#include "base/arena.h"
#include "config/settings.h"

#define TRACEFS_PATH "/sys/kernel/tracing"

/*
 * Finds the id for perf_event of `system:name`, after which modifiers may follow. Returns 0,
 * -ENOENT for no such tracepoint, -ENODEV if tracefs is not mounted, or another negative errno.
 */
int tracepoint_find(const char *event, uint64_t *id);

/*
 * The tracepoints that a name such as `sched:*` stands for, sorted, each with the name's modifiers.
 * It stops at one more than SETTINGS_MAX_EVENTS. Empty if the name has no wildcard.
 */
struct string_list tracepoints_matching(struct arena *arena, const char *event);

#endif
