/* What a run counts: the OS columns, at the indexes of `enum os_column`, events and metrics. */
#ifndef THREADSTAT_MODEL_COLUMNS_H
#define THREADSTAT_MODEL_COLUMNS_H

#include "base/text.h"
#include "config/columns.h"
#include "config/formula.h"
#include "tools/model/sums.h"
#include "tools/util/map.h"

enum { MAX_COLUMNS = 1024, MAX_REASONS = 4 };

enum column_kind { COLUMN_OS, COLUMN_EVENT, COLUMN_PROCESS_EVENT, COLUMN_METRIC };

struct column {
    size_t index;
    enum column_kind kind;
    const char *name;
    const char *heading;
    bool is_time;
    bool named;                       /* an OS column that the user asked for */
    const char *source;               /* of an event, or NULL */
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
/* A metric comes from the summed counts, and carries all their marks. */
struct figure columns_value(const struct columns *columns, const struct column *column,
                            const struct sums *sums);

/* Adds `other` to `sum`. A column that either lacks is missing from the result. */
void counts_add(struct counts *sum, const struct counts *other);

/* Whether threads have a count of it, which can be summed. */
static inline bool column_is_summed(const struct column *column)
{
    return column->kind == COLUMN_OS || column->kind == COLUMN_EVENT;
}

#endif
