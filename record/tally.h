/*
 * What the exit table needs of the finished threads, in memory of a fixed size: the first few one
 * by one, all of them by role and in total, and their regions. Async-signal-safe, provided that no
 * handler interrupts it.
 */
#ifndef THREADSTAT_TALLY_H
#define THREADSTAT_TALLY_H

#include "record/encode.h"
#include "record/name_range.h"
#include "record/sums.h"

enum tally_kind {
    TALLY_TOTAL,
    TALLY_THREAD,
    TALLY_ROLE,
    TALLY_OTHER_ROLES, /* one row, for the roles past TALLY_MOST_ROLES */
    TALLY_REGION,
    TALLY_KIND_COUNT
};

enum {
    TALLY_MOST_THREADS = 20,
    TALLY_MOST_ROLES = 200,
    TALLY_MOST_REGIONS = 20000,
    TALLY_NAME_SIZE = 64
};

struct tally_row {
    enum tally_kind kind;
    char name[TALLY_NAME_SIZE];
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
            int64_t latest_ns;         /* the same of the latest thread */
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
    bool exact_time; /* even so, real time is not */
    bool unclosed;
    const struct value *counts;
    const struct value *wait; /* NULL unless it is an OpenMP region */
};

struct tally;

/* A row of threads has the plan's columns, and then this one. */
static inline size_t tally_mpi_column(const struct plan *plan)
{
    return column_count(plan);
}

/* `main_name` is the name that threads inherit. */
struct tally *tally_create(const struct plan *plan, const char *main_name);
/* An ending that may be taken back adds its live threads to a copy. Both may return NULL. */
struct tally *tally_copy(const struct tally *tally);
void tally_destroy(struct tally *tally);

void tally_add_thread(struct tally *tally, const struct thread_line *line);
void tally_add_region(struct tally *tally, const struct region_share *share);

const struct tally_row *tally_total(const struct tally *tally);
/* The rows of one kind in turn. Pass NULL for the first; NULL follows the last. */
const struct tally_row *tally_next(const struct tally *tally, enum tally_kind kind,
                                   const struct tally_row *previous);
/* Why some thread has no value in this column, or NULL. */
const char *tally_missing(const struct tally *tally, size_t column);

#endif
