/* From `GC Thread#0` to `GC Thread#7`, the label `GC Thread#0..7`. Async-signal-safe. */
#ifndef THREADSTAT_RECORD_NAME_RANGE_H
#define THREADSTAT_RECORD_NAME_RANGE_H

#include "base/text.h"

enum { RANGE_MOST_NUMBERS = 4, RANGE_MOST_DIGITS = 18 };
/* A label is at most this much longer than its role. */
enum { RANGE_LABEL_GROWTH = RANGE_MOST_NUMBERS * (2 * RANGE_MOST_DIGITS + 2) };

struct name_number {
    uint64_t value;
    size_t digits; /* leading zeros included */
};

/* Zero-initialise to start. */
struct name_range {
    struct name_number least[RANGE_MOST_NUMBERS], most[RANGE_MOST_NUMBERS];
    bool open[RANGE_MOST_NUMBERS]; /* a name had something there that is no small number */
    bool has_names;
};

/* `role` is what `role_add_name` makes of `name`. */
void name_range_widen(struct name_range *range, const char *role, const char *name);
void name_range_add_label(struct text *label, const struct name_range *range, const char *role);

#endif
