#include "record/line.h"

#include "base/array.h"
#include "record/file.h"

#define TYPE_FIELD "{\"type\":\""
enum { HEAD_SIZE = 128 };

static void add_separator(struct text *line)
{
    char last = line->data[line->length - 1];
    if (last != '{' && last != '[')
        text_add(line, ",");
}

void line_add_key(struct text *line, const char *key)
{
    add_separator(line);
    text_add_json(line, key);
    text_add(line, ":");
}

void line_add_number(struct text *line, const char *key, uint64_t number)
{
    line_add_key(line, key);
    text_add_unsigned(line, number);
}

void line_add_string(struct text *line, const char *key, const char *string)
{
    line_add_key(line, key);
    text_add_json(line, string);
}

void line_add_flag(struct text *line, const char *key, bool flag)
{
    line_add_key(line, key);
    text_add(line, flag ? "true" : "false");
}

void line_add_optional(struct text *line, const char *key, int number)
{
    if (number < 0)
        line_add_string(line, key, NULL);
    else
        line_add_number(line, key, (uint64_t)number);
}

static void open_object(struct text *line, const char *key)
{
    line_add_key(line, key);
    text_add(line, "{");
}

void line_begin(struct text *line, const char *type, const struct line_owner *owner)
{
    TEXT_ADD(line, TYPE_FIELD, type, "\"");
    if (strcmp(type, "process") == 0)
        line_add_number(line, "format", RECORD_FORMAT);
    line_add_number(line, "pid", (uint64_t)owner->pid);
    text_add(line, ",\"key\":\"");
    text_add_signed(line, owner->pid);
    text_add(line, "-");
    text_add_hex(line, owner->birth_ns);
    text_add(line, "\"");
}

void line_end(struct text *line)
{
    text_add(line, "}\n");
}

void line_add_usage(struct text *line, const char *key, const struct usage *usage)
{
    open_object(line, key);
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++) {
        if (OS_ACCOUNTED & OS_BIT(column))
            line_add_number(line, os_columns[column].name, usage->of[column]);
    }
    text_add(line, "}");
}

static void add_event(struct text *line, const struct plan_event *event)
{
    add_separator(line);
    text_add(line, "{");
    line_add_string(line, "name", event->name);
    line_add_string(line, "source", source_name(event->source));
    if (event->group_name)
        line_add_string(line, "group", event->group_name);
    if (event->source == SOURCE_COMPONENT)
        line_add_string(line, "scope", "process");
    if (event->source == SOURCE_NONE)
        line_add_string(line, "missing", event->missing);
    text_add(line, "}");
}

void line_add_plan(struct text *line, const struct plan *plan, const struct settings *settings)
{
    text_add(line, ",\"events\":[");
    for (size_t i = 0; i < plan->event_count; i++)
        add_event(line, &plan->events[i]);
    text_add(line, "]");
    open_object(line, "metrics");
    for (size_t i = 0; i < settings->metric_count; i++)
        line_add_string(line, settings->metrics[i].name, settings->metrics[i].text);
    text_add(line, "}");
    if (!settings->os_columns_named)
        return;
    text_add(line, ",\"os_columns\":[");
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++) {
        if (settings->os_columns_named & OS_BIT(column)) {
            add_separator(line);
            text_add_json(line, os_columns[column].name);
        }
    }
    text_add(line, "]");
}

void line_add_values(struct text *line, const char *key, const struct plan *plan,
                     const struct value *values)
{
    open_object(line, key);
    for (size_t column = 0; column < column_count(plan); column++) {
        if (values[column].state == VALUE_MISSING)
            line_add_string(line, column_name(plan, column), NULL);
        else if (values[column].state != VALUE_UNREAD)
            line_add_number(line, column_name(plan, column), values[column].count);
    }
    text_add(line, "}");
}

/* Adds the object `key`, about the values in `state`, unless there is nothing to say. */
static void add_remarks(struct text *line, const char *key, enum value_state state,
                        const struct plan *plan, const struct value *values)
{
    bool opened = false;
    for (size_t column = 0; column < column_count(plan); column++) {
        const struct value *value = &values[column];
        if (value->state != state || (state == VALUE_MISSING && !value->missing))
            continue;
        if (!opened)
            open_object(line, key);
        opened = true;
        if (state == VALUE_MISSING) {
            line_add_string(line, column_name(plan, column), value->missing);
            continue;
        }
        open_object(line, column_name(plan, column));
        line_add_number(line, "raw", value->raw);
        line_add_number(line, "enabled_ns", value->enabled_ns);
        line_add_number(line, "running_ns", value->running_ns);
        text_add(line, "}");
    }
    if (opened)
        text_add(line, "}");
}

void line_add_counts(struct text *line, const struct plan *plan, const struct value *values)
{
    line_add_values(line, "counts", plan, values);
    add_remarks(line, "estimated", VALUE_ESTIMATED, plan, values);
    add_remarks(line, "missing", VALUE_MISSING, plan, values);
}

static bool is_line_of(const char *head, const char *type, const struct line_owner *owner)
{
    char expected[HEAD_SIZE];
    struct text text = TEXT_IN(expected);
    line_begin(&text, type, owner);
    return strncmp(head, expected, text.length) == 0;
}

static const char *find_in_head(const char *head, const char *part)
{
    return memmem(head, strnlen(head, HEAD_SIZE), part, strlen(part));
}

bool line_retract(char *head, const struct line_owner *owner)
{
    /* The words of a pair are equally long, so that nothing else in the file moves. */
    static const char *const changes[][2] = {
        {"thread", "sample"}, {"region", "undone"}, {"exit", "undo"}};
    for (size_t i = 0; i < ARRAY_LENGTH(changes); i++) {
        if (is_line_of(head, changes[i][0], owner)) {
            /* No later line would be known for the same thread's, as its start is a guess. */
            bool is_foreign = i == 0 && find_in_head(head, ",\"foreign\":true");
            const char *word = is_foreign ? "undone" : changes[i][1];
            for (size_t at = 0; word[at]; at++)
                head[strlen(TYPE_FIELD) + at] = word[at];
            return true;
        }
    }
    return false;
}

static bool has_type(const char *head, const char *type_and_quote)
{
    return strncmp(head, TYPE_FIELD, strlen(TYPE_FIELD)) == 0 &&
           strncmp(head + strlen(TYPE_FIELD), type_and_quote, strlen(type_and_quote)) == 0;
}

bool line_starts_other_process(const char *head, const struct line_owner *owner)
{
    return has_type(head, "process\"") && !is_line_of(head, "process", owner) &&
           find_in_head(head, ",\"image\":0,");
}

pid_t line_turning_point(const char *head, bool *goes_on)
{
    static const char field[] = ",\"pid\":";
    bool starts = has_type(head, "process\"");
    const char *pid = starts || has_type(head, "exit\"") ? find_in_head(head, field) : NULL;
    if (!pid)
        return 0;
    *goes_on = starts || find_in_head(head, ",\"how\":\"exec\"");
    pid += strlen(field);
    return (pid_t)text_read_unsigned(&pid);
}
