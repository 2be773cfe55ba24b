/* What a run counts: the OS columns, at the indexes of `enum os_column`, events and metrics. */
#ifndef THREADSTAT_MODEL_COLUMNS_H
#define THREADSTAT_MODEL_COLUMNS_H

#include "base/text.h"
#include "config/columns.h"
#include "config/formula.h"
#include "record/words.h"
#include "tools/model/sums.h"
#include "tools/util/map.h"

enum { MAX_COLUMNS = 1024, MAX_REASONS = 4 };

enum column_kind {
    COLUMN_OS,
    COLUMN_EVENT, /* also an optional OS column, which is asked for like one */
    COLUMN_PROCESS_EVENT,
    COLUMN_METRIC,
    COLUMN_PEAK, /* of a process; a row has the largest of its processes' */
};

struct column {
    size_t index;
    enum column_kind kind;
    const char *name;
    const char *heading;
    enum unit unit;
    bool is_time;
    bool grows_asleep;  /* also while its thread does not run */
    bool named;         /* an OS column that the user asked for */
    bool may_not_apply; /* so a thread without it, and without a reason, lacks nothing */
    bool is_default;    /* an event that the user did not ask for */
    const char *source; /* of an event, or NULL */
    const char *reasons[MAX_REASONS]; /* why it is missing somewhere; equal ones share an address */
    size_t reason_count;
    const char *formula_text;
    const struct formula *formula;
    struct metric_inputs *inputs;
    bool hides_count; /* the record has a count with this metric's name */
};

struct columns {
    struct column **items;
    size_t count;
    struct column *optional[OS_COLUMN_LIMIT]; /* the optional OS columns that the run has */
    struct map by_name;
    struct map strings;
    struct arena formulas;
};

void columns_init(struct columns *columns);
void columns_release(struct columns *columns);

/* The column with exactly this name, which is a new event if there is none. NULL past the limit. */
struct column *columns_add(struct columns *columns, const char *name);
/* A metric that exists stays as it is. Returns NULL, and fills `error`, for a bad one. */
struct column *columns_add_metric(struct columns *columns, const char *name, const char *formula,
                                  struct formula_error *error);
void columns_add_reason(struct columns *columns, struct column *column, const char *reason);

/* By name or heading as a user types it, or NULL. */
const struct column *columns_find(const struct columns *columns, const char *typed);
/* The same, but it explains a failure. `place` is where the name stood, such as "--sort". */
const struct column *columns_require(const struct columns *columns, const char *typed,
                                     const char *place);

/* The count that a metric's formula names at that place, or NULL. */
const struct column *columns_input(const struct columns *columns, const struct column *metric,
                                   size_t place);
/* A metric comes from the summed counts and the peak, and carries all their marks. */
struct figure columns_value_with_peak(const struct columns *columns, const struct column *column,
                                      const struct sums *sums, struct count peak);
/* The same for threads, which have no peak. */
struct figure columns_value(const struct columns *columns, const struct column *column,
                            const struct sums *sums);

/* Whether threads have a count of it, which can be summed. */
static inline bool column_is_summed(const struct column *column)
{
    return column->kind == COLUMN_OS || column->kind == COLUMN_EVENT;
}

static inline enum unit unit_of_column(const struct column *column)
{
    return column->unit;
}

/* Whether a formula can use it. */
static inline bool column_is_count(const struct column *column)
{
    return column_is_summed(column) || column->kind == COLUMN_PEAK;
}

#endif
