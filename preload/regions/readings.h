/* Arithmetic on readings of the run's plan. Async-signal-safe. */
#ifndef THREADSTAT_READINGS_H
#define THREADSTAT_READINGS_H

#include "counters/reading.h"
#include "preload/state/run.h"

#define READING_ON_STACK() ((struct reading *)alloca(reading_size(&run.plan)))

/* `amount` minus `other`, or zero if that is more. */
static inline uint64_t excess(uint64_t amount, uint64_t other)
{
    return amount > other ? amount - other : 0;
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t scaled(uint64_t amount, uint64_t numerator, uint64_t denominator)
{
    return denominator ? (uint64_t)((__uint128_t)amount * numerator / denominator) : 0;
}

/* A zeroed reading whose pages have been touched, or NULL. */
struct reading *readings_new(struct arena *arena);
void readings_copy(struct reading *to, const struct reading *from);
void readings_clear(struct reading *reading);

/* `later` minus `earlier`. Two threads' or two methods' readings may cross, so it stops at zero. */
void readings_span(struct reading *span, const struct reading *later,
                   const struct reading *earlier);

/* The same on top of `before`, which may be NULL. */
static inline void readings_add_span(struct reading *sum, const struct reading *before,
                                     const struct reading *later, const struct reading *earlier)
{
    const char *failure = later->failure ? later->failure : earlier->failure;
    sum->os_unread = later->os_unread | earlier->os_unread | (before ? before->os_unread : 0);
    sum->os_failed = later->os_failed | earlier->os_failed | (before ? before->os_failed : 0);
    sum->user_mode_only = later->user_mode_only || (before && before->user_mode_only);
    sum->without_papi = true;
    sum->failure = before && before->failure ? before->failure : failure;
    for (size_t slot = 0, count = run.plan.slot_count; slot < count; slot++) {
        uint64_t difference = later->slots[slot] - earlier->slots[slot];
        sum->slots[slot] =
            (before ? before->slots[slot] : 0) + ((int64_t)difference < 0 ? 0 : difference);
    }
}

static inline struct value readings_exact(uint64_t count)
{
    return (struct value){.state = VALUE_EXACT, .count = count, .raw = count};
}

/* As `reading_value`, but real time is never below CPU time. */
struct value readings_value(const struct reading *reading, size_t column);

#endif
