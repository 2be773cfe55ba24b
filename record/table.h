/* The exit table. Async-signal-safe. */
#ifndef THREADSTAT_TABLE_H
#define THREADSTAT_TABLE_H

#include "record/tally.h"

/* A row under the total, for what the process used outside its threads' counts. */
struct table_account {
    const char *label;
    const struct usage *usage;
};

struct table {
    const struct plan *plan;
    const struct settings *settings;
    struct tally *tally; /* is rearranged */
    const struct table_account *accounts;
    size_t account_count;
};

void table_add_threads(struct text *text, const struct table *table);

/* One cell, with its marks. */
void table_add_count(struct text *text, const char *name, const struct tally_row *row,
                     size_t column, bool maximum);
void table_add_metric(struct text *text, const struct plan *plan, const struct metric *metric,
                      const struct tally_row *row);

#endif
