/*
 * inih's options are globals on Debian, which the measured program may share, and fixed elsewhere.
 * So we set none. It gets one line at a time, which also gives us every error and not just the
 * first, and only the head of a long line; the value is then taken from our own copy.
 */
#include "config/ini_lines.h"

#include <ini.h>
#include <string.h>

#include "base/text.h"
#include "config/scan.h"

/* Within inih's smallest buffers: 200 bytes for a line, 50 for a name. */
enum { HEAD_SIZE = 128 };

struct reader {
    struct arena *arena;
    struct mistakes *mistakes;
    struct ini_line line;
    bool in_entry;       /* the last line was an entry, or continued one */
    bool expects_more;   /* and it ended in a comma or a backslash, or had no value */
    size_t entry_indent; /* of that entry's key */
};

static int keep_name(void *user, const char *section, const char *name, const char *value)
{
    struct reader *reader = user;
    if (!name || !value)
        return 1;
    char *copy = arena_strdup(reader->arena, reader->line.kind == INI_SECTION ? section : name);
    if (mistakes_check_memory(reader->mistakes, copy))
        reader->line.name = unquote(trim_blanks(copy));
    return 1;
}

/* Has inih find the name in a heading or an entry. */
static bool parse_name(struct reader *reader, const char *text)
{
    char buffer[HEAD_SIZE + sizeof("\nkey=")];
    struct text head = TEXT_IN(buffer);
    for (; *text && head.length < HEAD_SIZE; text++) {
        if (!is_blank(text[0]) || !is_blank(text[1]))
            text_add_bytes(&head, text, 1);
    }
    /* inih tells of a section only through an entry in it. */
    if (reader->line.kind == INI_SECTION)
        text_add(&head, "\nkey=");
    return ini_parse_string(buffer, keep_name, reader) == 0 && reader->line.name &&
           reader->line.name[0];
}

/*
 * Outside quotes: cuts off a comment, which starts the line or follows a blank, and blanks the
 * no-break spaces that come with text pasted from a web page.
 */
static void clean_line(char *text)
{
    char previous = ' ';
    for (; *text; previous = *text++) {
        if (text[0] == '\xc2' && text[1] == '\xa0')
            text[0] = text[1] = ' ';
        if ((*text == '#' || *text == ';') && is_blank(previous)) {
            *text = '\0';
            return;
        }
        bool opens = is_quote(*text) && !is_letter(previous) && !is_digit(previous);
        char *closing = opens ? strchr(text + 1, *text) : NULL;
        if (closing)
            text = closing;
    }
}

static bool looks_continued(const struct reader *reader, size_t indent)
{
    return reader->in_entry && (reader->expects_more || indent > reader->entry_indent);
}

/* Tells `  engine = papi` from `  perf::CYCLES:u=1`, which indentation alone cannot. */
static bool continues_entry(const struct reader *reader, const char *text, size_t indent)
{
    if (!reader->in_entry)
        return false;
    const char *separator = text + strcspn(text, "=:/{");
    if (separator[0] == '=')
        return false;
    if (separator[0] != ':' || separator[1] == ':')
        return true;
    if (!separator[1] || is_blank(separator[1]))
        return false;
    return looks_continued(reader, indent);
}

static void take_value(struct reader *reader, char *value)
{
    size_t length = strlen(value);
    reader->in_entry = true;
    reader->expects_more = !length || value[length - 1] == ',' || value[length - 1] == '\\';
    if (length && value[length - 1] == '\\')
        value[length - 1] = '\0';
    reader->line.value = trim_blanks(value);
}

/* Fills `reader->line`, unless there is nothing to keep. */
static bool parse_line(struct reader *reader, char *whole)
{
    clean_line(whole);
    char *text = trim_blanks(whole);
    size_t indent = (size_t)(text - whole);
    struct ini_line *line = &reader->line;
    *line = (struct ini_line){.place = line->place};
    if (!text[0])
        return false;

    /* A pattern such as `[gx]z*` starts like a heading. */
    const char *bracket = strchr(text, ']');
    bool ends_at_bracket = bracket && strchr("#;", bracket[1]);
    if (text[0] == '[' && (ends_at_bracket || !bracket || !looks_continued(reader, indent))) {
        line->kind = INI_SECTION;
        reader->in_entry = false;
        if (ends_at_bracket && parse_name(reader, text))
            return true;
        MISTAKE(reader->mistakes, line->place, "expected '[section]', not '", text, "'");
        return false;
    }
    if (continues_entry(reader, text, indent)) {
        line->kind = INI_CONTINUATION;
        take_value(reader, text);
        return true;
    }
    line->kind = INI_ENTRY;
    char *separator = strpbrk(text, "=:");
    if (!parse_name(reader, text) || !separator) {
        MISTAKE(reader->mistakes, line->place, "expected 'key = value', not '", text, "'");
        return false;
    }
    reader->entry_indent = indent;
    take_value(reader, separator + 1);
    return true;
}

struct ini_line *ini_lines_parse(struct arena *arena, char *text, const char *file,
                                 struct mistakes *mistakes)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct reader reader = {.arena = arena, .mistakes = mistakes, .line.place.name = file};
    struct ini_line *first = NULL;
    struct ini_line **link = &first;
    while (*text) {
        /* Files that were joined with cat have a mark on a later line too. */
        char *whole = text + (skip_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0);
        char *end = whole + strcspn(whole, "\r\n");
        text = end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        reader.line.place.line++;
        if (!parse_line(&reader, whole))
            continue;
        *link = mistakes_check_memory(mistakes, arena_alloc(arena, sizeof(**link)));
        if (!*link)
            break;
        **link = reader.line;
        link = &(*link)->next;
    }
    return first;
}

struct ini_line *ini_line_after(const struct ini_line *line)
{
    struct ini_line *next = line->next;
    while (next && next->kind == INI_CONTINUATION)
        next = next->next;
    return next;
}
