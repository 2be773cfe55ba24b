/* Numbers for people, in at most 8 columns. Async-signal-safe. */
#ifndef THREADSTAT_UNITS_H
#define THREADSTAT_UNITS_H

#include "base/text.h"

/* 99999, 123k, 1.23M */
void units_add_count(struct text *text, double count);
/* 850ns, 12.3ms, 1.23s, 2.50h */
void units_add_time(struct text *text, double ns);
/* 999B, 12.3kB, 1.23GB */
void units_add_bytes(struct text *text, double bytes);
/* A metric: 0.0123, 1.23, 4.56k */
void units_add_ratio(struct text *text, double ratio);
/* 0.5 gives 50.0% */
void units_add_percent(struct text *text, double fraction);

/* Whether the count or metric with this name is in nanoseconds. */
bool units_is_time(const char *name);
bool units_is_bytes(const char *name);

#endif
