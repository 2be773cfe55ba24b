/* What the first process prints at its end. On a workspace, with the state lock alone. */
#ifndef THREADSTAT_SUMMARY_H
#define THREADSTAT_SUMMARY_H

#include "preload/state/accounts.h"
#include "record/exit_totals.h"

struct summary {
    enum ending_kind how;
    int number;                 /* the status or the signal */
    struct exit_totals *totals; /* NULL if no table is wanted */
    const struct balance *balance;
    const struct value *process_values;
};

/* Async-signal-safe. */
void summary_print(const struct summary *summary, struct text *scratch);

#endif
