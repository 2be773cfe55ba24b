#include "tools/model/repeats.h"

#include <math.h>
#include <stdlib.h>

#include "tools/cli.h"

/* Welford's running mean and sum of squared deviations. */
struct moments {
    long double mean, min, max; /* which hold any count exactly */
    double squares;
    uint32_t count;
    uint8_t marks;
    bool has_fractions;
};

static void moments_add(struct moments *moments, struct figure value)
{
    long double number = value.whole ? (long double)value.integer : value.number;
    if (!moments->count || number < moments->min)
        moments->min = number;
    if (!moments->count || number > moments->max)
        moments->max = number;
    long double step = number - moments->mean;
    moments->mean += step / ++moments->count;
    moments->squares += (double)(step * (number - moments->mean));
    moments->marks |= value.marks;
    moments->has_fractions |= !value.whole;
}

static struct figure moments_value(const struct moments *moments, long double number)
{
    return moments->has_fractions ? figure_real((double)number, moments->marks)
                                  : figure_whole((int64_t)number, moments->marks);
}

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
        *APPEND(repeats->quantities, repeats->quantity_count) = quantity;
    }
    size_t index = *(size_t *)*slot;
    if (quantity.reason)
        repeats->quantities[index].reason = intern(repeats, quantity.reason);
    return index;
}

static void add_value(struct repeats *repeats, struct subject *subject, struct quantity quantity,
                      struct figure value)
{
    size_t index = add_quantity(repeats, quantity);
    if (!value.present)
        return;
    if (index >= subject->moment_count) {
        subject->moments = must_extend(subject->moments, subject->moment_count, index + 1,
                                       sizeof(*subject->moments));
        subject->moment_count = index + 1;
    }
    moments_add(&subject->moments[index], value);
}

static char *subject_identity(enum subject_kind kind, const char *key)
{
    return must_format("%d%s", (int)kind, key);
}

const struct subject *repeats_subject(const struct repeats *repeats, enum subject_kind kind,
                                      const char *key)
{
    char *identity = subject_identity(kind, key);
    const struct subject *subject = map_get(&repeats->subjects_by_key, identity, strlen(identity));
    free(identity);
    return subject;
}

static struct subject *add_subject(struct repeats *repeats, enum subject_kind kind, const char *key,
                                   const char *label)
{
    char *identity = subject_identity(kind, key);
    void **slot = map_slot(&repeats->subjects_by_key, identity, strlen(identity));
    free(identity);
    if (!*slot) {
        struct subject *subject = *slot = must_allocate(1, sizeof(*subject));
        subject->kind = kind;
        subject->key = intern(repeats, key);
        *APPEND(repeats->subjects, repeats->subject_count) = subject;
    }
    struct subject *subject = *slot;
    subject->label = intern(repeats, label);
    subject->runs++;
    return subject;
}

static void add_sums(struct repeats *repeats, struct subject *subject,
                     const struct columns *columns, const struct sums *sums)
{
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = columns->items[i];
        struct quantity quantity = {
            .name = column->name,
            .heading = column->heading,
            .is_time = column->is_time,
            .is_metric = column->kind == COLUMN_METRIC,
            .is_event = column->kind == COLUMN_EVENT,
            .reason = column->kind == COLUMN_PROCESS_EVENT
                          ? "it is not counted per thread, and has no total"
                          : column->reasons[0],
        };
        add_value(repeats, subject, quantity, columns_value(columns, column, sums));
    }
}

static void add_row(struct repeats *repeats, struct subject *subject, const struct view *view,
                    const struct row *row)
{
    static const struct quantity threads = {.name = QUANTITY_THREADS, .heading = "threads"};
    static const struct quantity calls = {.name = QUANTITY_CALLS, .heading = "calls"};
    static const struct quantity wait = {
        .name = QUANTITY_WAIT, .heading = "waiting", .is_time = true};
    if (row->sums.members)
        add_value(repeats, subject, threads, figure_whole((int64_t)row->threads, row->sums.marks));
    add_sums(repeats, subject, &view->model->columns, &row->sums);
    if (!row->region)
        return;
    subject->function = intern(repeats, row->region->function);
    subject->line = row->region->line;
    add_value(repeats, subject, calls, figure_whole(row->region->calls, row->sums.marks));
    add_value(repeats, subject, wait, sums_value(&row->region->wait, OS_WALL_NS));
}

static void add_rows(struct repeats *repeats, enum subject_kind kind, const struct view *view)
{
    for (size_t i = 0; i < view->row_count; i++) {
        const struct row *row = view->rows[i];
        add_row(repeats, add_subject(repeats, kind, row->key, row->label), view, row);
    }
}

void repeats_add(struct repeats *repeats, const struct view *view, bool with_rows,
                 const struct view *regions)
{
    static const struct quantity elapsed = {
        .name = QUANTITY_ELAPSED, .heading = "elapsed", .is_time = true};
    const struct model *model = view->model;
    repeats->run_count++;
    repeats->failed_runs += outcome_is_failure(model->outcome);
    repeats->killed_runs += model->outcome.how == ENDING_SIGNAL;
    repeats->gap_marks |= model_has_gaps(model) ? MARK_INCOMPLETE : 0;
    double unrecorded = view_unrecorded_share(view);
    if (unrecorded > repeats->unrecorded_share)
        repeats->unrecorded_share = unrecorded;
    struct subject *total = add_subject(repeats, SUBJECT_TOTAL, "", "total");
    if (view_is_of_whole_run(view))
        add_value(repeats, total, elapsed, model_elapsed(model));
    add_row(repeats, total, view, &view->total);
    if (model->kernel_totals.members && view_is_of_whole_run(view))
        add_sums(repeats, add_subject(repeats, SUBJECT_COMMAND, "", "whole command"),
                 &model->columns, &model->kernel_totals);
    if (with_rows)
        add_rows(repeats, SUBJECT_ROW, view);
    if (regions)
        add_rows(repeats, SUBJECT_REGION, regions);
}

struct summary repeats_summary(const struct repeats *repeats, const struct subject *subject,
                               const struct quantity *quantity)
{
    size_t index = quantity ? (size_t)(quantity - repeats->quantities) : SIZE_MAX;
    if (!subject || index >= subject->moment_count || !subject->moments[index].count)
        return (struct summary){0};
    struct moments moments = subject->moments[index];
    if (moments.count < subject->runs)
        moments.marks |= MARK_PARTIAL;
    /* As by Ctrl-C: that run did only part of the others' work. */
    if (repeats->killed_runs && repeats->killed_runs < repeats->run_count)
        moments.marks |= MARK_INCOMPLETE;
    if (subject->kind >= SUBJECT_ROW && !quantity->is_metric) {
        for (size_t run = subject->runs; run < repeats->run_count; run++)
            moments_add(&moments, figure_whole(0, repeats->gap_marks));
    }
    struct summary summary = {.min = moments_value(&moments, moments.min),
                              .max = moments_value(&moments, moments.max),
                              .runs = moments.count};
    summary.mean =
        moments.squares == 0 ? summary.min : figure_real((double)moments.mean, moments.marks);
    if (moments.count > 1)
        summary.deviation = figure_real(sqrt(moments.squares / (moments.count - 1)), moments.marks);
    return summary;
}

void repeats_release(struct repeats *repeats)
{
    for (size_t i = 0; i < repeats->subject_count; i++)
        free(repeats->subjects[i]->moments);
    map_clear(&repeats->subjects_by_key, free);
    map_clear(&repeats->quantities_by_name, free);
    map_clear(&repeats->strings, NULL);
    free(repeats->subjects);
    free(repeats->quantities);
}
