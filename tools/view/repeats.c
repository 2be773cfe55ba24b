#include "tools/view/repeats.h"

#include <stdlib.h>

#include "base/array.h"
#include "tools/util/cli.h"

enum { ELAPSED, THREADS, CALLS, WAIT };

static const struct quantity own_quantities[] = {
    [ELAPSED] = {.name = QUANTITY_ELAPSED, .heading = "elapsed", .is_time = true},
    [THREADS] = {.name = QUANTITY_THREADS, .heading = "threads"},
    [CALLS] = {.name = QUANTITY_CALLS, .heading = "calls"},
    [WAIT] = {.name = QUANTITY_WAIT, .heading = "waiting", .is_time = true}};

/* One run on its way into the repeats. */
struct intake {
    struct repeats *repeats;
    const struct columns *columns;
    size_t *quantities; /* by column; NULL until the first sums come */
};

static const char *intern(struct repeats *repeats, const char *string)
{
    return string ? map_intern(&repeats->strings, string) : NULL;
}

const struct quantity *repeats_quantity(const struct repeats *repeats, const char *name)
{
    const size_t *index = map_get(&repeats->quantities_by_name, name, strlen(name));
    return index ? &repeats->quantities[*index] : NULL;
}

static size_t add_quantity(struct repeats *repeats, struct quantity quantity)
{
    void **slot = map_slot(&repeats->quantities_by_name, quantity.name, strlen(quantity.name));
    if (!*slot) {
        *slot = must_allocate(1, sizeof(size_t));
        *(size_t *)*slot = repeats->quantity_count;
        quantity.name = intern(repeats, quantity.name);
        quantity.heading = intern(repeats, quantity.heading);
        quantity.formula = intern(repeats, quantity.formula);
        *APPEND(repeats->quantities, repeats->quantity_count) = quantity;
    }
    size_t index = *(size_t *)*slot;
    if (quantity.reason)
        repeats->quantities[index].reason = intern(repeats, quantity.reason);
    return index;
}

static size_t add_column(struct repeats *repeats, const struct column *column)
{
    /* A metric named `calls` must not pass for one more run's number of calls. */
    char *other_name = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(own_quantities) && !other_name; i++) {
        if (strcmp(column->name, own_quantities[i].name) == 0)
            other_name = must_format("%s:%s", column->kind == COLUMN_METRIC ? "metric" : "event",
                                     column->name);
    }
    struct quantity quantity = {
        .name = other_name ? other_name : column->name,
        .heading = other_name ? other_name : column->heading,
        .is_time = column->is_time,
        .is_metric = column->kind == COLUMN_METRIC,
        .is_event = column->kind == COLUMN_EVENT,
        .formula = column->formula_text,
        .reason = column->kind == COLUMN_PROCESS_EVENT
                      ? "it is not counted per thread, and has no total"
                      : column->reasons[0],
    };
    size_t index = add_quantity(repeats, quantity);
    free(other_name);
    return index;
}

static void add_own(struct repeats *repeats, struct subject *subject, size_t own,
                    struct figure value)
{
    size_t index = add_quantity(repeats, own_quantities[own]);
    observations_add(&subject->values, index, repeats->quantity_count, value);
}

/* Its NUL tells an OpenMP region's key from that of a named region. */
static size_t key_size(const char *key, bool is_openmp)
{
    return strlen(key) + is_openmp;
}

const struct subject *repeats_subject(const struct repeats *repeats, enum subject_kind kind,
                                      const char *key)
{
    return map_get(&repeats->subjects_by_key[kind], key, key_size(key, false));
}

const struct subject *repeats_counterpart(const struct repeats *repeats,
                                          const struct subject *subject)
{
    return map_get(&repeats->subjects_by_key[subject->kind], subject->key,
                   key_size(subject->key, subject->is_openmp));
}

static struct subject *add_subject(struct repeats *repeats, enum subject_kind kind,
                                   const struct row *row)
{
    bool is_openmp = row->region && row->region->is_openmp;
    void **slot =
        map_slot(&repeats->subjects_by_key[kind], row->key, key_size(row->key, is_openmp));
    struct subject *subject = *slot;
    if (!subject) {
        subject = *slot = must_allocate(1, sizeof(*subject));
        *subject = (struct subject){.kind = kind,
                                    .index = (uint32_t)repeats->subject_count,
                                    .key = map_slot_key(slot),
                                    .is_openmp = is_openmp};
        *APPEND(repeats->subjects, repeats->subject_count) = subject;
    }
    subject->label = row->label == row->key ? subject->key : intern(repeats, row->label);
    subject->runs++;
    return subject;
}

static void add_sums(struct intake *intake, struct subject *subject, const struct sums *sums)
{
    const struct columns *columns = intake->columns;
    if (!intake->quantities) {
        intake->quantities = must_allocate(columns->count, sizeof(*intake->quantities));
        for (size_t i = 0; i < columns->count; i++)
            intake->quantities[i] = add_column(intake->repeats, columns->items[i]);
    }
    for (size_t i = 0; i < columns->count; i++)
        observations_add(&subject->values, intake->quantities[i], intake->repeats->quantity_count,
                         columns_value(columns, columns->items[i], sums));
}

static void add_row(struct intake *intake, struct subject *subject, const struct row *row)
{
    struct repeats *repeats = intake->repeats;
    if (row->sums.members)
        add_own(repeats, subject, THREADS, figure_whole(row->threads, row->sums.marks));
    add_sums(intake, subject, &row->sums);
    if (!row->region)
        return;
    subject->function = intern(repeats, row->region->function);
    subject->line = row->region->line;
    add_own(repeats, subject, CALLS, figure_whole(row->region->calls, row->sums.marks));
    add_own(repeats, subject, WAIT, sums_value(&row->region->wait, OS_WALL_NS));
}

static void add_rows(struct intake *intake, enum subject_kind kind, const struct view *view)
{
    for (size_t i = 0; i < view->row_count; i++)
        add_row(intake, add_subject(intake->repeats, kind, view->rows[i]), view->rows[i]);
}

void repeats_add(struct repeats *repeats, const struct view *view, bool with_rows,
                 const struct view *regions)
{
    static const struct row all = {.key = "", .label = "total"};
    static const struct row command = {.key = "", .label = "whole command"};
    const struct model *model = view->model;
    repeats->run_count++;
    repeats->failed_runs += outcome_is_failure(model->outcome);
    repeats->killed_runs += model->outcome.how == ENDING_SIGNAL;
    repeats->gap_marks |= model_has_gaps(model) ? MARK_INCOMPLETE : 0;
    double unrecorded = view_unrecorded_share(view);
    if (unrecorded > repeats->unrecorded_share)
        repeats->unrecorded_share = unrecorded;
    struct intake intake = {.repeats = repeats, .columns = &model->columns};
    struct subject *total = add_subject(repeats, SUBJECT_TOTAL, &all);
    if (view_is_of_whole_run(view))
        add_own(repeats, total, ELAPSED, model_elapsed(model));
    add_row(&intake, total, &view->total);
    if (model->kernel_totals.members && view_is_of_whole_run(view))
        add_sums(&intake, add_subject(repeats, SUBJECT_COMMAND, &command), &model->kernel_totals);
    if (with_rows)
        add_rows(&intake, SUBJECT_ROW, view);
    if (regions)
        add_rows(&intake, SUBJECT_REGION, regions);
    free(intake.quantities);
}

struct summary repeats_summary(const struct repeats *repeats, const struct subject *subject,
                               const struct quantity *quantity)
{
    if (!subject || !quantity)
        return (struct summary){0};
    size_t index = (size_t)(quantity - repeats->quantities);
    size_t absences = repeats->run_count - subject->runs;
    size_t zeros = subject->kind >= SUBJECT_ROW && !quantity->is_metric ? absences : 0;
    unsigned marks = zeros ? repeats->gap_marks : 0;
    if (observations_count(&subject->values, index) < subject->runs)
        marks |= MARK_PARTIAL;
    /* As by Ctrl-C: that run did only part of the others' work. */
    if (repeats->killed_runs && repeats->killed_runs < repeats->run_count)
        marks |= MARK_INCOMPLETE;
    return observations_summary(&subject->values, index, zeros, marks);
}

static void free_subject(void *value)
{
    struct subject *subject = value;
    observations_release(&subject->values);
    free(subject);
}

void repeats_release(struct repeats *repeats)
{
    for (size_t kind = 0; kind < SUBJECT_KINDS; kind++)
        map_clear(&repeats->subjects_by_key[kind], free_subject);
    map_clear(&repeats->quantities_by_name, free);
    map_clear(&repeats->strings, NULL);
    free(repeats->subjects);
    free(repeats->quantities);
}
