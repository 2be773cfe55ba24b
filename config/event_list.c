#include "config/event_list.h"

#include <string.h>

#include "config/scan.h"
#include "config/tracepoints.h"

#define ENDS_OF_NAME LIST_SEPARATORS "{}"

struct reader {
    struct selection *selection;
    const char *group;
    struct place place;
    /* Between braces, names wait for the modifiers that may follow the closing one. */
    bool in_braces;
    const char *members[SETTINGS_MAX_EVENTS];
    size_t member_count;
};

/* The commas in `cpu/event=0x3c,umask=1/` separate nothing. `mem:0x10/8` has a slash of its own. */
static size_t measure_name(const char *event)
{
    size_t length = strcspn(event, ENDS_OF_NAME "/");
    if (event[length] == '/' && is_digit(event[length + 1]))
        length += 1 + strcspn(event + length + 1, ENDS_OF_NAME "/");
    if (event[length] == '/') {
        size_t closing = length + 1 + strcspn(event + length + 1, "/ \t\n");
        if (event[closing] == '/')
            length = closing;
    }
    return length + strcspn(event + length, ENDS_OF_NAME);
}

/* The X of a term `name=X` between slashes, or NULL. */
static char *find_label(struct reader *reader, const char *event)
{
    const char *term = strstr(event, "/name=");
    if (!term && !(term = strstr(event, ",name=")))
        return NULL;
    const char *label = term + strlen("/name=");
    label += is_quote(label[0]);
    size_t length = strcspn(label, ",/'\"");
    return length ? arena_strndup(reader->selection->arena, label, length) : NULL;
}

static void add_event(struct reader *reader, const char *name, unsigned together)
{
    struct selection *selection = reader->selection;
    const char *label = find_label(reader, name);
    if (label) {
        char *formula = arena_printf(selection->arena, "{%s}", name);
        if (mistakes_check_memory(selection->mistakes, formula))
            selection_define_event(selection, label, (struct event_definition){NULL, formula},
                                   reader->group, reader->place);
        name = label;
    }
    /* A wildcard that matches nothing stays, so that the plan can give the reason. */
    struct string_list names = {0};
    if (!selection->events_overflowed)
        names = tracepoints_matching(selection->arena, name);
    if (!names.count)
        names = (struct string_list){&name, 1};
    for (size_t i = 0; i < names.count; i++)
        selection_add_event(selection, names.items[i], together, reader->group, reader->place);
}

static void close_braces(struct reader *reader, const char *modifiers)
{
    struct selection *selection = reader->selection;
    unsigned together = ++selection->brace_count;
    for (size_t i = 0; i < reader->member_count; i++) {
        const char *name = reader->members[i];
        if (modifiers[0])
            name = arena_printf(selection->arena, "%s%s%s", name,
                                name[strlen(name) - 1] == '/' ? "" : ":", modifiers);
        if (mistakes_check_memory(selection->mistakes, (void *)name))
            add_event(reader, name, together);
    }
    reader->in_braces = false;
    reader->member_count = 0;
}

/* Returns how much of the text it took. */
static size_t take_next(struct reader *reader, const char *text)
{
    struct mistakes *mistakes = reader->selection->mistakes;
    if (text[0] == '{') {
        if (reader->in_braces)
            MISTAKE(mistakes, reader->place, "a '{' comes before the last one is closed");
        reader->in_braces = true;
        return 1;
    }
    size_t skipped = text[0] == '}' ? 1 + (text[1] == ':') : 0;
    size_t length = skipped == 1 ? 0 : measure_name(text + skipped);
    const char *word = mistakes_check_memory(
        mistakes, arena_strndup(reader->selection->arena, text + skipped, length));
    if (!word)
        return strlen(text);
    if (skipped && !reader->in_braces)
        MISTAKE(mistakes, reader->place, "a '}' closes nothing");
    else if (skipped)
        close_braces(reader, word);
    else if (reader->in_braces && reader->member_count < SETTINGS_MAX_EVENTS)
        reader->members[reader->member_count++] = word;
    else
        add_event(reader, word, 0);
    return skipped + length;
}

void event_list_select(struct selection *selection, const struct value_line *lines,
                       const char *group)
{
    struct reader reader = {.selection = selection, .group = group};
    for (const struct value_line *line = lines; line; line = line->next) {
        reader.place = line->place;
        for (const char *text = line->text; *(text += strspn(text, LIST_SEPARATORS));)
            text += take_next(&reader, text);
    }
    if (reader.in_braces) {
        MISTAKE(selection->mistakes, reader.place, "a '{' is never closed");
        close_braces(&reader, "");
    }
}
