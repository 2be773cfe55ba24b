/*
 * A reading is every raw count of one thread, in the plan's slots. Readings add and subtract slot
 * by slot; only at the end do they become values, scaled and derived. Async-signal-safe.
 */
#ifndef THREADSTAT_READING_H
#define THREADSTAT_READING_H

#include <alloca.h>

#include "counters/os.h"
#include "counters/plan.h"

struct reading {
    unsigned os_unread;  /* OS_BITs that were not asked for */
    unsigned os_failed;  /* OS_BITs that could not be read */
    bool user_mode_only; /* the thread may not count in the kernel, as the plan would have it */
    bool without_papi;   /* no set has filled PAPI's slots */
    const char *failure; /* why there are no events, or NULL */
    uint64_t slots[];
};

static inline size_t reading_size(const struct plan *plan)
{
    return sizeof(struct reading) + plan->slot_count * sizeof(uint64_t);
}

/* What either side lacks, the result lacks. */
void reading_add(const struct plan *plan, struct reading *sum, const struct reading *part);
void reading_subtract(const struct plan *plan, struct reading *later,
                      const struct reading *earlier);

enum value_state { VALUE_EXACT, VALUE_ESTIMATED, VALUE_MISSING, VALUE_UNREAD };

struct value {
    enum value_state state;
    uint64_t count;
    uint64_t raw;
    uint64_t enabled_ns;
    uint64_t running_ns;
    const char *missing; /* NULL if the plan has the reason, or the event is not per-thread */
};

/* Columns are the OS columns, and then the plan's events. */
static inline size_t column_count(const struct plan *plan)
{
    return OS_COLUMN_COUNT + plan->event_count;
}

const char *column_name(const struct plan *plan, size_t column);

enum { MOST_COLUMNS = OS_COLUMN_COUNT + SETTINGS_MAX_EVENTS };

/* Room for a value for each column. MOST_COLUMNS of them would spread the stack over more pages. */
#define VALUES_ON_STACK(plan) ((struct value *)alloca(column_count(plan) * sizeof(struct value)))

/* Fills a value for each column, from the difference of two readings. */
void reading_values(const struct plan *plan, const struct reading *reading, struct value *values);
struct value reading_value(const struct plan *plan, const struct reading *reading, size_t column);

/* The OS columns whose sum is the same as an event that has a counter. Returns how many: 0 to 2. */
size_t event_os_twins(const struct plan *plan, const struct plan_event *event, uint8_t *columns);
/* That sum, for a thread that lacks the counter. With no such columns, it is missing `otherwise`.
 */
struct value reading_value_from_os(const struct plan *plan, const struct plan_event *event,
                                   const struct reading *reading, const char *otherwise);

#endif
