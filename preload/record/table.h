/* The exit table. Async-signal-safe. */
#ifndef THREADSTAT_TABLE_H
#define THREADSTAT_TABLE_H

#include "preload/record/tally.h"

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

#endif
