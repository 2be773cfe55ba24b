/* The same rows over the repeats of one measurement: their means, and how much they vary. */
#ifndef THREADSTAT_REPEATS_H
#define THREADSTAT_REPEATS_H

#include "tools/view/moments.h"
#include "tools/view/view.h"

/* Quantities that are no column. */
#define QUANTITY_ELAPSED "elapsed_ns"
#define QUANTITY_THREADS "threads"
#define QUANTITY_CALLS "calls"
#define QUANTITY_WAIT "wait_ns"

struct quantity {
    const char *name;
    const char *heading;
    bool is_time;
    bool is_metric;
    bool is_event;
    const char *reason;  /* why it is missing somewhere, or NULL */
    const char *formula; /* of a metric, or NULL */
};

enum subject_kind { SUBJECT_TOTAL, SUBJECT_COMMAND, SUBJECT_ROW, SUBJECT_REGION, SUBJECT_FUNCTION };
enum { SUBJECT_KINDS = SUBJECT_FUNCTION + 1 };

/* The total, all that the command used, a view's row, a region or a sampled function. */
struct subject {
    enum subject_kind kind;
    uint32_t index;
    const char *key, *label;
    const char *function; /* of an OpenMP region, or NULL */
    int line;
    const char *qualifier; /* what tells parts of one name apart: their library or kind */
    uint32_t runs;         /* that have it */
    bool is_openmp;
    struct observations values; /* by quantity */
};

/* Zero-initialise to start. It keeps nothing of the models that it is given. */
struct repeats {
    size_t run_count;
    size_t failed_runs, killed_runs;
    unsigned gap_marks;      /* MARK_INCOMPLETE if a run may lack whole rows */
    double unrecorded_share; /* the largest view_unrecorded_share */
    struct quantity *quantities;
    size_t quantity_count;
    struct subject **subjects;
    size_t subject_count;
    struct map subjects_by_key[SUBJECT_KINDS], quantities_by_name, strings;
};

/* Adds a run's totals; with `with_rows`, the view's rows too. `regions` may be NULL. */
void repeats_add(struct repeats *repeats, const struct view *view, bool with_rows,
                 const struct view *regions);
/* Then adds the rows of one more view of the same run. */
void repeats_add_rows(struct repeats *repeats, enum subject_kind kind, const struct view *view);
/* These return NULL if there is none. The key of a total is "". */
const struct subject *repeats_subject(const struct repeats *repeats, enum subject_kind kind,
                                      const char *key);
/* The same subject in other repeats. */
const struct subject *repeats_counterpart(const struct repeats *repeats,
                                          const struct subject *subject);
const struct quantity *repeats_quantity(const struct repeats *repeats, const char *name);
/* A row counts as zero in the runs that have no such row. Either pointer may be NULL. */
struct summary repeats_summary(const struct repeats *repeats, const struct subject *subject,
                               const struct quantity *quantity);
void repeats_release(struct repeats *repeats);

#endif
