/*
 * The tables that a process prints at its exit. They are those of `report --by thread`, or with
 * many threads of `report`, and of its regions. Async-signal-safe.
 */
#ifndef THREADSTAT_RECORD_EXIT_TABLE_H
#define THREADSTAT_RECORD_EXIT_TABLE_H

#include "record/exit_totals.h"
#include "record/page.h"

struct exit_table {
    const struct plan *plan;
    const struct settings *settings;
    const struct exit_totals *totals;
    const struct usage *accounts; /* one for each `enum account` */
};

void exit_table_print_threads(struct page *page, const struct exit_table *source);
void exit_table_print_regions(struct page *page, const struct exit_table *source);

#endif
