#include "record/line.h"

#include "record/fields.h"

static void add_key(struct text *line, const char *key)
{
    char last = line->data[line->length - 1];
    if (last != '{' && last != '[')
        text_add(line, ",");
    if (key) {
        text_add_json(line, key);
        text_add(line, ":");
    }
}

void line_open_object(struct text *line, const char *key)
{
    add_key(line, key);
    text_add(line, "{");
}

void line_close_object(struct text *line)
{
    text_add(line, "}");
}

void line_open_array(struct text *line, const char *key)
{
    add_key(line, key);
    text_add(line, "[");
}

void line_close_array(struct text *line)
{
    text_add(line, "]");
}

void line_add_number(struct text *line, const char *key, uint64_t number)
{
    add_key(line, key);
    text_add_unsigned(line, number);
}

void line_add_string(struct text *line, const char *key, const char *string)
{
    add_key(line, key);
    text_add_json(line, string);
}

void line_add_flag(struct text *line, const char *key, bool flag)
{
    add_key(line, key);
    text_add(line, flag ? "true" : "false");
}

void line_add_optional(struct text *line, const char *key, int number)
{
    if (number < 0)
        line_add_string(line, key, NULL);
    else
        line_add_number(line, key, (uint64_t)number);
}

void line_add_if_true(struct text *line, const char *key, bool flag)
{
    if (flag)
        line_add_flag(line, key, true);
}

void line_add_unless_zero(struct text *line, const char *key, uint64_t number)
{
    if (number)
        line_add_number(line, key, number);
}

void line_add_if_given(struct text *line, const char *key, const char *string)
{
    if (string)
        line_add_string(line, key, string);
}

void line_add_strings(struct text *line, const char *key, const char *const *strings, size_t count)
{
    if (!count)
        return;
    line_open_array(line, key);
    for (size_t i = 0; i < count; i++)
        line_add_string(line, NULL, strings[i]);
    line_close_array(line);
}

void line_add_place(struct text *line, const struct code_place *place)
{
    if (!place->module)
        return;
    line_add_string(line, FIELD_MODULE, place->module);
    line_add_number(line, FIELD_OFFSET, place->offset);
    line_add_if_given(line, FIELD_BUILD_ID, place->build_id);
}

void line_add_owner(struct text *line, const char *key, const struct line_owner *owner)
{
    add_key(line, key);
    text_add(line, "\"");
    text_add_signed(line, owner->pid);
    text_add(line, "-");
    text_add_hex(line, owner->birth_ns);
    text_add(line, "\"");
}

void line_begin(struct text *line, const char *type, const struct line_owner *owner)
{
    TEXT_ADD(line, "{\"" FIELD_TYPE "\":\"", type, "\"");
    /* The lines that name a run also say which format its other lines have. */
    if (!owner || strcmp(type, line_type_name(LINE_PROCESS)) == 0)
        line_add_number(line, FIELD_FORMAT, RECORD_FORMAT);
    if (!owner)
        return;
    line_add_number(line, FIELD_PID, (uint64_t)owner->pid);
    line_add_owner(line, FIELD_KEY, owner);
}

void line_end(struct text *line)
{
    text_add(line, "}\n");
}

void line_add_usage(struct text *line, const char *key, const struct usage *usage, unsigned columns)
{
    line_open_object(line, key);
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++) {
        if (columns & OS_BIT(column))
            line_add_number(line, os_columns[column].name, usage->of[column]);
    }
    line_close_object(line);
}

/* The plan's columns, and then perhaps some more. */
struct count_list {
    const struct plan *plan;
    const struct value *values;
    size_t planned;
    const struct extra_count *extra;
    size_t extra_count;
};

static size_t list_length(const struct count_list *list)
{
    return list->planned + list->extra_count;
}

static const char *name_at(const struct count_list *list, size_t index)
{
    if (index < list->planned)
        return column_name(list->plan, index);
    return os_columns[list->extra[index - list->planned].column].name;
}

static const struct value *value_at(const struct count_list *list, size_t index)
{
    return index < list->planned ? &list->values[index] : &list->extra[index - list->planned].value;
}

static void add_values(struct text *line, const char *key, const struct count_list *list)
{
    line_open_object(line, key);
    for (size_t i = 0; i < list_length(list); i++) {
        const struct value *value = value_at(list, i);
        if (value->state == VALUE_MISSING)
            line_add_string(line, name_at(list, i), NULL);
        else if (value->state != VALUE_UNREAD)
            line_add_number(line, name_at(list, i), value->count);
    }
    line_close_object(line);
}

void line_add_values(struct text *line, const char *key, const struct plan *plan,
                     const struct value *values)
{
    add_values(line, key, &(struct count_list){plan, values, column_count(plan), NULL, 0});
}

/* Adds the object `key`, about the values in `state`, unless there is nothing to say. */
static void add_remarks(struct text *line, const char *key, enum value_state state,
                        const struct count_list *list)
{
    bool opened = false;
    for (size_t i = 0; i < list_length(list); i++) {
        const struct value *value = value_at(list, i);
        if (value->state != state || (state == VALUE_MISSING && !value->missing))
            continue;
        if (!opened)
            line_open_object(line, key);
        opened = true;
        if (state == VALUE_MISSING) {
            line_add_string(line, name_at(list, i), value->missing);
            continue;
        }
        line_open_object(line, name_at(list, i));
        line_add_number(line, FIELD_RAW, value->raw);
        line_add_number(line, FIELD_ENABLED_NS, value->enabled_ns);
        line_add_number(line, FIELD_RUNNING_NS, value->running_ns);
        line_close_object(line);
    }
    if (opened)
        line_close_object(line);
}

void line_add_counts_and(struct text *line, const struct plan *plan, const struct value *values,
                         const struct extra_count *extra, size_t extra_count)
{
    struct count_list list = {plan, values, column_count(plan), extra, extra_count};
    add_values(line, FIELD_COUNTS, &list);
    add_remarks(line, FIELD_ESTIMATED, VALUE_ESTIMATED, &list);
    add_remarks(line, FIELD_MISSING, VALUE_MISSING, &list);
}
