/* Values in words for people. Async-signal-safe. */
#ifndef THREADSTAT_RECORD_WORDS_H
#define THREADSTAT_RECORD_WORDS_H

#include "record/sums.h"

enum unit { UNIT_COUNT, UNIT_TIME, UNIT_RATIO, UNIT_PERCENT, UNIT_CHANGE, UNIT_NOISE, UNIT_BYTES };

/* Returned by value, so that several can stand in one printf. */
struct words {
    char text[64];
};

static inline enum unit unit_of(bool is_time, bool is_metric)
{
    return is_time ? UNIT_TIME : is_metric ? UNIT_RATIO : UNIT_COUNT;
}

/* The unit of the count or the metric with this name. */
enum unit unit_named(const char *name, bool is_metric);

/* `1.23s`, `~4.56M`, `120+`, or `-` if it is missing. */
struct words words_value(struct figure value, enum unit unit);
struct words words_time(double ns);
struct words words_percent(double fraction);
/* `1 thread`, `2 processes` */
struct words words_count(size_t count, const char *noun);

#endif
