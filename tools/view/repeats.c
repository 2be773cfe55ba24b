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

/* The run that is being added. */
struct added_run {
    struct repeats *repeats;
    const struct view *view;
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
    /* A metric or event named `calls` must not be mixed with a region's number of calls. */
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
    observations_add(&subject->values, index, value);
}

/* Returns the size of the key, which the caller frees. A NUL sets its qualifier apart. */
static size_t make_key(char **key, const char *name, const char *qualifier)
{
    *key = must_format("%s%c%s", name, '\0', qualifier ? qualifier : "");
    return strlen(name) + (qualifier ? 1 + strlen(qualifier) : 0);
}

static const struct subject *find_subject(const struct repeats *repeats, enum subject_kind kind,
                                          const char *name, const char *qualifier)
{
    char *key = NULL;
    size_t size = make_key(&key, name, qualifier);
    const struct subject *subject = map_get(&repeats->subjects_by_key[kind], key, size);
    free(key);
    return subject;
}

const struct subject *repeats_subject(const struct repeats *repeats, enum subject_kind kind,
                                      const char *key)
{
    return find_subject(repeats, kind, key, NULL);
}

const struct subject *repeats_counterpart(const struct repeats *repeats,
                                          const struct subject *subject)
{
    return find_subject(repeats, subject->kind, subject->key, subject->qualifier);
}

static const char *qualifier_of(const struct part_totals *part)
{
    if (!part || strcmp(part->kind, "user") == 0)
        return NULL;
    return part->library ? part->library : part->kind;
}

static struct subject *add_subject(struct repeats *repeats, enum subject_kind kind,
                                   const struct row *row)
{
    const char *qualifier = qualifier_of(row->part);
    char *key = NULL;
    size_t size = make_key(&key, row->key, qualifier);
    void **slot = map_slot(&repeats->subjects_by_key[kind], key, size);
    free(key);
    struct subject *subject = *slot;
    if (!subject) {
        subject = *slot = must_allocate(1, sizeof(*subject));
        *subject = (struct subject){.kind = kind,
                                    .index = (uint32_t)repeats->subject_count,
                                    .key = map_slot_key(slot),
                                    .qualifier = intern(repeats, qualifier),
                                    .is_openmp = row->part && row->part->is_openmp};
        *APPEND(repeats->subjects, repeats->subject_count) = subject;
    }
    subject->label = row->label == row->key ? subject->key : intern(repeats, row->label);
    subject->runs++;
    return subject;
}

static void add_values(struct added_run *added, struct subject *subject, const struct row *row)
{
    const struct columns *columns = &added->view->model->columns;
    if (!added->quantities) {
        added->quantities = must_allocate(columns->count, sizeof(*added->quantities));
        for (size_t i = 0; i < columns->count; i++)
            added->quantities[i] = add_column(added->repeats, columns->items[i]);
    }
    for (size_t i = 0; i < columns->count; i++)
        observations_add(&subject->values, added->quantities[i],
                         view_value(added->view, row, columns->items[i]));
}

static void add_row(struct added_run *added, struct subject *subject, const struct row *row)
{
    struct repeats *repeats = added->repeats;
    const struct part_totals *part = row->part;
    if (row->sums.members)
        add_own(repeats, subject, THREADS, figure_whole(row->threads, row->sums.marks));
    add_values(added, subject, row);
    if (!part || part->library)
        return;
    subject->function = intern(repeats, part->function);
    subject->line = part->line;
    add_own(repeats, subject, ELAPSED, part->elapsed_ns);
    add_own(repeats, subject, CALLS, figure_whole(part->calls, row->sums.marks));
    add_own(repeats, subject, WAIT, sums_value(&part->wait, OS_WALL_NS));
}

void repeats_add_rows(struct repeats *repeats, enum subject_kind kind, const struct view *view)
{
    struct added_run added = {.repeats = repeats, .view = view};
    for (size_t i = 0; i < view->row_count; i++)
        add_row(&added, add_subject(repeats, kind, view->rows[i]), view->rows[i]);
    free(added.quantities);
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
    struct added_run added = {.repeats = repeats, .view = view};
    struct subject *total = add_subject(repeats, SUBJECT_TOTAL, &all);
    if (view_is_of_whole_run(view))
        add_own(repeats, total, ELAPSED, model_elapsed(model));
    add_row(&added, total, &view->total);
    if (model->whole.members && view_is_of_whole_run(view))
        add_values(&added, add_subject(repeats, SUBJECT_COMMAND, &command),
                   &(struct row){.sums = model->whole});
    free(added.quantities);
    if (with_rows)
        repeats_add_rows(repeats, SUBJECT_ROW, view);
    if (regions)
        repeats_add_rows(repeats, SUBJECT_REGION, regions);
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
    /* A run that was killed, as by Ctrl-C, did only part of the work of the others. */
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
