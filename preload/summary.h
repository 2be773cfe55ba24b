/* What the first process prints at its end. On a workspace, with the gate alone. */
#ifndef THREADSTAT_SUMMARY_H
#define THREADSTAT_SUMMARY_H

#include "preload/accounts.h"
#include "preload/ending.h"
#include "preload/record/tally.h"

struct summary {
    const struct ending *ending;
    struct tally *tally; /* NULL if no table is wanted */
    const struct balance *balance;
    const struct value *process_values;
};

/* Async-signal-safe. */
void summary_print(const struct summary *summary, struct text *scratch);

#endif
