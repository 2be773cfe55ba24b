#include "record/head.h"

#include "record/fields.h"
#include "record/line.h"

#define OPENING "{\"" FIELD_TYPE "\":"
#define FIELD_TEXT(name, value) ",\"" name "\":" value

enum line_type head_type(const char *line, size_t length)
{
    size_t at = strlen(OPENING);
    if (length < at + 2 || memcmp(line, OPENING, at) != 0)
        return LINE_UNKNOWN;
    at += line[at] == ' ' ? 2 : 1;
    for (enum line_type type = LINE_UNKNOWN + 1; type < LINE_TYPE_COUNT; type++) {
        const char *name = line_type_name(type);
        size_t end = at + strlen(name);
        if (end < length && line[end] == '"' && memcmp(line + at, name, end - at) == 0)
            return type;
    }
    return LINE_UNKNOWN;
}

pid_t head_pid(const char *line, size_t length)
{
    static const char field[] = FIELD_TEXT(FIELD_PID, "");
    char head[HEAD_SIZE + 1];
    struct text text = TEXT_IN(head);
    text_add_bytes(&text, line, length);
    const char *pid = strstr(head, field);
    if (!pid)
        return 0;
    pid += strlen(field);
    return (pid_t)text_read_unsigned(&pid);
}

/* `field` has been made as the only one of an object. */
static bool has_field(const char *line, size_t length, struct text *field)
{
    field->data[0] = ',';
    text_add(field, ",");
    return !field->overflowed && memmem(line, length, field->data, field->length);
}

static struct text empty_object(char buffer[HEAD_SIZE])
{
    struct text text = text_in(buffer, HEAD_SIZE);
    text_add(&text, "{");
    return text;
}

bool head_is_of_run(const char *line, size_t length, const struct run_mark *mark)
{
    char buffers[4][HEAD_SIZE];
    struct text format = empty_object(buffers[0]);
    struct text run = empty_object(buffers[1]);
    struct text host = empty_object(buffers[2]);
    struct text origin = empty_object(buffers[3]);
    line_add_number(&format, FIELD_FORMAT, RECORD_FORMAT);
    line_add_string(&run, FIELD_RUN, mark->run);
    line_add_string(&host, FIELD_HOST, mark->host);
    line_add_number(&origin, FIELD_ORIGIN_UNIX_NS, (uint64_t)mark->origin_unix_ns);
    return head_type(line, length) == LINE_PROCESS && has_field(line, length, &format) &&
           has_field(line, length, &run) && has_field(line, length, &host) &&
           has_field(line, length, &origin);
}

size_t head_find_last(const char *text, size_t length)
{
    size_t last = length;
    for (size_t from = 1; from < length; from = last + 1) {
        const char *found = memmem(text + from, length - from, OPENING, strlen(OPENING));
        if (!found)
            break;
        last = (size_t)(found - text);
    }
    return last;
}

static enum line_type type_of(const char *head)
{
    return head_type(head, strnlen(head, HEAD_SIZE));
}

static bool is_line_of(const char *head, enum line_type type, const struct line_owner *owner)
{
    char expected[HEAD_SIZE];
    struct text text = TEXT_IN(expected);
    line_begin(&text, line_type_name(type), owner);
    return strncmp(head, expected, text.length) == 0;
}

static const char *find(const char *head, const char *part)
{
    return memmem(head, strnlen(head, HEAD_SIZE), part, strlen(part));
}

/* Each new name is as long as the old one, so that nothing else in the file moves. */
static const char *retracted_name(const char *head, enum line_type type)
{
    switch (type) {
    case LINE_THREAD:
        /* A foreign thread's start is a guess, so no later line would be known as the same's. */
        return find(head, FIELD_TEXT(FIELD_FOREIGN, "true")) ? "undone"
                                                             : line_type_name(LINE_SAMPLE);
    case LINE_REGION:
        return "undone";
    case LINE_EXIT:
        return "undo";
    default:
        return NULL;
    }
}

bool head_retract(char *head, const struct line_owner *owner)
{
    enum line_type type = type_of(head);
    const char *name = retracted_name(head, type);
    if (!name || !is_line_of(head, type, owner))
        return false;
    for (char *place = head + strlen(OPENING "\""); *name;)
        *place++ = *name++;
    return true;
}

bool head_starts_other_process(const char *head, const struct line_owner *owner)
{
    return type_of(head) == LINE_PROCESS && !is_line_of(head, LINE_PROCESS, owner) &&
           find(head, FIELD_TEXT(FIELD_IMAGE, "0,"));
}

pid_t head_turning_point(const char *head, bool *goes_on)
{
    enum line_type type = type_of(head);
    if (type != LINE_PROCESS && type != LINE_EXIT)
        return 0;
    *goes_on = type == LINE_PROCESS || find(head, FIELD_TEXT(FIELD_HOW, "\"exec\""));
    return head_pid(head, strnlen(head, HEAD_SIZE));
}
