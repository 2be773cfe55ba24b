/*
 * What the exit table needs of the finished threads, in memory of a fixed size: the first few one
 * by one, and all of them by role and in total. Async-signal-safe under the state lock.
 */
#ifndef THREADSTAT_TALLY_H
#define THREADSTAT_TALLY_H

#include "counters/reading.h"

enum tally_kind { TALLY_TOTAL, TALLY_THREAD, TALLY_ROLE, TALLY_KIND_COUNT };

/* With more threads than this, the table shows roles. */
enum { TALLY_MOST_THREADS = 20, TALLY_MOST_ROLES = 200, TALLY_NAME_SIZE = 48 };

struct tally_cell {
    uint64_t sum;
    uint64_t max;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t known; /* threads that had a value */
    bool estimated;
    const char *missing; /* why some other thread had none */
};

struct tally_row {
    enum tally_kind kind;
    char name[TALLY_NAME_SIZE];
    pid_t tid;
    uint64_t members;
    struct tally_cell cells[];
};

struct tally;
struct region_table;

struct tally *tally_create(const struct plan *plan);
/* An ending that may be taken back adds its live threads to a copy. Both may return NULL. */
struct tally *tally_copy(const struct tally *tally);
void tally_destroy(struct tally *tally);

void tally_add_thread(struct tally *tally, const char *name, pid_t tid, const struct value *values);
/* Adds one more member's values. */
void tally_row_add(struct tally_row *row, size_t columns, const struct value *values);
/* Where the tally keeps its regions, which are copied and destroyed with it. */
struct region_table **tally_regions(struct tally *tally);
/* Adds the cells of `row` to those of `sum`. */
void tally_merge_rows(const struct tally *tally, struct tally_row *sum,
                      const struct tally_row *row);

/* Row 0 is the total. */
size_t tally_row_count(const struct tally *tally);
struct tally_row *tally_row(struct tally *tally, size_t index);

#endif
