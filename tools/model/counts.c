/* The times and counts that lines of every kind hold. */
#include "tools/model/state.h"

#include <string.h>

#include "record/fields.h"

const char *read_time(const struct json *line, const char *key, int64_t *ns)
{
    const struct json *field = json_member(line, key);
    if (!field || field->kind == JSON_KIND_NULL)
        return NULL;
    if (field->kind != JSON_KIND_INTEGER || field->integer > INT64_C(1) << 59 ||
        field->integer < -(INT64_C(1) << 59))
        return "a time in it is impossible";
    *ns = field->integer;
    return NULL;
}

static void read_estimates(struct model *model, const struct json *line, struct counts *counts)
{
    JSON_FOR_EACH (estimate, json_member(line, FIELD_ESTIMATED)) {
        const struct column *column =
            map_get(&model->columns.by_name, estimate->key, strlen(estimate->key));
        if (column)
            count_mark_scaled(counts_at(counts, column->index),
                              (double)json_whole(estimate, FIELD_RUNNING_NS, 0),
                              (double)json_whole(estimate, FIELD_ENABLED_NS, 0));
    }
}

const char *read_counts(struct model *model, const struct json *line, const char *key,
                        struct counts *counts)
{
    struct columns *columns = &model->columns;
    const struct json *object = json_member(line, key);
    if (!object || object->kind != JSON_KIND_OBJECT)
        return "it has no counts";
    if (counts->size)
        memset(counts->items, 0, counts->size * sizeof(*counts->items));
    size_t expected = 0;
    JSON_FOR_EACH (field, object) {
        if (field->kind != JSON_KIND_INTEGER && field->kind != JSON_KIND_NULL)
            return "a count in it is not a whole number of 64 bits";
        /* Lines list their counts in the columns' order, which saves most look-ups. */
        bool in_order =
            expected < columns->count && strcmp(columns->items[expected]->name, field->key) == 0;
        const struct column *column =
            in_order ? columns->items[expected] : columns_add(columns, field->key);
        if (!column)
            return "the run has more than 1024 events and metrics";
        expected = column->index + 1;
        if (field->kind == JSON_KIND_INTEGER)
            *counts_at(counts, column->index) =
                (struct count){.value = field->integer, .present = true};
    }
    read_estimates(model, line, counts);
    JSON_FOR_EACH (reason, json_member(line, FIELD_MISSING)) {
        struct column *column = map_get(&columns->by_name, reason->key, strlen(reason->key));
        if (column && reason->kind == JSON_KIND_STRING)
            columns_add_reason(columns, column, reason->string);
    }
    return NULL;
}
