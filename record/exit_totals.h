/*
 * What the exit table needs of the finished threads, in memory of a fixed size: the first few one
 * by one, all of them by role and in total, and their regions. Async-signal-safe, provided that no
 * handler interrupts it.
 */
#ifndef THREADSTAT_EXIT_TOTALS_H
#define THREADSTAT_EXIT_TOTALS_H

#include "record/encode.h"
#include "record/name_range.h"
#include "record/sums.h"

enum totals_kind {
    TOTALS_SUM,
    TOTALS_THREAD,
    TOTALS_ROLE,
    TOTALS_OTHER_ROLES, /* one row, for the roles past TOTALS_MOST_ROLES */
    TOTALS_REGION,
    TOTALS_KIND_COUNT
};

enum {
    TOTALS_MOST_THREADS = 20,
    TOTALS_MOST_ROLES = 200,
    TOTALS_MOST_REGIONS = 20000,
    TOTALS_NAME_SIZE = 64
};

struct totals_row {
    enum totals_kind kind;
    char name[TOTALS_NAME_SIZE];
    uint64_t key;
    uint16_t next_in_bucket; /* as an index plus 1 */
    pid_t tid;               /* of the latest member */
    uint64_t threads;
    struct sums sums; /* its columns follow the row */
    union {
        struct name_range names; /* of a role */
        struct {
            uint64_t calls;
            struct column_sum wait_ns; /* with no members, unless it is an OpenMP region */
            int64_t longest_ns;        /* of any thread, work and waiting */
            int64_t latest_ns;         /* the same for the thread that came last */
            uint64_t last_start_ns, first_end_ns; /* of its threads */
            bool unclosed;
        } region;
    };
};

/* One thread's part in a region. */
struct region_share {
    const char *name;
    const void *site; /* tells OpenMP regions of the same name apart */
    pid_t tid;
    uint64_t thread_start_ns, thread_end_ns;
    uint64_t calls;
    bool sampled;    /* the counts are estimates */
    bool exact_time; /* real time is exact, even if `sampled` */
    bool unclosed;
    const struct value *counts;
    const struct value *wait; /* NULL unless it is an OpenMP region */
};

struct exit_totals;

/* A row of threads has the plan's columns, and then this one. */
static inline size_t exit_totals_mpi_column(const struct plan *plan)
{
    return column_count(plan);
}

/* `main_name` is the name that threads inherit. */
struct exit_totals *exit_totals_create(const struct plan *plan, const char *main_name);
/* An ending that may be taken back adds its live threads to a copy. Both may return NULL. */
struct exit_totals *exit_totals_copy(const struct exit_totals *totals);
void exit_totals_destroy(struct exit_totals *totals);

void exit_totals_add_thread(struct exit_totals *totals, const struct thread_line *line);
void exit_totals_add_region(struct exit_totals *totals, const struct region_share *share);

const struct totals_row *exit_totals_sum(const struct exit_totals *totals);
/* The rows of one kind in turn. Pass NULL for the first; NULL follows the last. */
const struct totals_row *exit_totals_next(const struct exit_totals *totals, enum totals_kind kind,
                                          const struct totals_row *previous);
/* Why some thread has no value in this column, or NULL. */
const char *exit_totals_missing(const struct exit_totals *totals, size_t column);

#endif
