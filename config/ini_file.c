/*
 * inih parses the file. Its options are globals on Debian, which the measured program may share,
 * and fixed elsewhere, so we set none. Our reader tidies each line into what inih's defaults take:
 * no comment, indented only if it continues a value, and folded into pieces that fit its buffer.
 */
#include "config/ini_file.h"

#include <ini.h>
#include <string.h>

#include "base/text.h"
#include "config/scan.h"

/* inih cuts a longer name short without a word. */
enum { LONGEST_SECTION = 49 };
/* Goes before a character that inih would strip or take for a comment, and ends a folded piece. */
enum { ESCAPE = '%' };

enum line_kind { LINE_HEADING, LINE_ENTRY, LINE_CONTINUATION };

struct parser {
    struct arena *arena;
    struct mistakes *mistakes;
    char *unread;
    struct place place;

    /* The line that inih is being fed. */
    enum line_kind kind;
    const char *line;
    const char *unfed;
    struct text value; /* has no data until inih has taken the line */

    int heading_line;
    bool skips_section;
    bool in_entry;       /* the last line was an entry, or continued one */
    bool expects_more;   /* and it ended in a comma or a backslash, or had no value */
    size_t entry_indent; /* of that entry's key */

    struct ini_entry *first, *last;
    struct value_line *last_value;
};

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

static bool looks_continued(const struct parser *parser, size_t indent)
{
    return parser->in_entry && (parser->expects_more || indent > parser->entry_indent);
}

/* Tells `  engine = papi` from `  perf::CYCLES:u=1`, which indentation alone cannot. */
static enum line_kind classify(const struct parser *parser, const char *text, size_t indent)
{
    /* A pattern such as `[gx]z*` starts like a heading. */
    const char *bracket = strchr(text, ']');
    if (text[0] == '[' &&
        (!bracket || strchr("#;", bracket[1]) || !looks_continued(parser, indent)))
        return LINE_HEADING;
    const char *separator = text + strcspn(text, "=:/{");
    if (!parser->in_entry || separator[0] == '=')
        return LINE_ENTRY;
    if (separator[0] != ':' || separator[1] == ':')
        return LINE_CONTINUATION;
    bool in_name = separator[1] && !is_blank(separator[1]) && looks_continued(parser, indent);
    return in_name ? LINE_CONTINUATION : LINE_ENTRY;
}

/* inih does not tell of a heading, good or bad. Returns whether it is to get this one. */
static bool check_heading(struct parser *parser, char *text)
{
    char *bracket = strchr(text, ']');
    parser->in_entry = false;
    if (!bracket || !strchr("#;", bracket[1]) || skip_blanks(text + 1) == bracket) {
        MISTAKE(parser->mistakes, parser->place, "expected '[section]', not '", text, "'");
        return false;
    }
    bracket[1] = '\0';
    parser->heading_line = parser->place.line;
    parser->skips_section = bracket - (text + 1) > LONGEST_SECTION;
    if (parser->skips_section)
        MISTAKE(parser->mistakes, parser->place, "a heading holds at most 49 characters: '", text,
                "'");
    return !parser->skips_section;
}

/* The separator must come in the first piece, however many blanks stand before it. */
static char *close_gap_after_key(char *text)
{
    size_t gap_end = strcspn(text, "=:");
    size_t key_length = gap_end;
    while (key_length && is_blank(text[key_length - 1]))
        key_length--;
    return memmove(text + gap_end - key_length, text, key_length);
}

/* Returns the next line of the text, tidied, or NULL if it holds nothing for inih. */
static const char *tidy_next_line(struct parser *parser)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    /* Files that were joined with cat have a mark on a later line too. */
    char *whole = parser->unread;
    whole += skip_prefix(whole, byte_order_mark) ? strlen(byte_order_mark) : 0;
    char *end = whole + strcspn(whole, "\r\n");
    parser->unread = end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    parser->place.line++;

    clean_line(whole);
    char *text = trim_blanks(whole);
    size_t indent = (size_t)(text - whole);
    if (!text[0])
        return NULL;
    parser->kind = classify(parser, text, indent);
    if (parser->kind == LINE_HEADING)
        return check_heading(parser, text) ? text : NULL;

    char *last = text + strlen(text) - 1;
    parser->expects_more = *last == ',' || *last == '\\';
    if (*last == '\\')
        *last = '\0';
    text = trim_blanks(text);
    if (parser->kind == LINE_ENTRY) {
        parser->entry_indent = indent;
        text = close_gap_after_key(text);
    }
    return text[0] && !parser->skips_section ? text : NULL;
}

/* inih returns only its first error, so a line that it did not hand back is how we learn of each.
 */
static void check_line_was_taken(struct parser *parser)
{
    if (!parser->line || parser->kind == LINE_HEADING || parser->value.data)
        return;
    MISTAKE(parser->mistakes, parser->place, "expected 'key = value', not '", parser->line, "'");
    parser->line = NULL;
    parser->in_entry = false;
}

/* inih's reader. */
static char *feed_piece(char *buffer, int size, void *context)
{
    struct parser *parser = context;
    check_line_was_taken(parser);
    while (!parser->line || !parser->unfed[0]) {
        if (!parser->unread[0] || parser->mistakes->out_of_memory)
            return NULL;
        parser->line = parser->unfed = tidy_next_line(parser);
        parser->value = (struct text){0};
    }

    /* Some versions of inih take a piece that fills the buffer for a line that is too long. */
    enum { ROOM_TO_SPARE = 8 };
    const char escape = ESCAPE;
    struct text piece = text_in(buffer, (size_t)size);
    bool continues = parser->kind == LINE_CONTINUATION || parser->unfed != parser->line;
    text_add(&piece, continues ? " " : "");
    for (; parser->unfed[0] && piece.length + ROOM_TO_SPARE < (size_t)size; parser->unfed++) {
        if (parser->unfed[0] == ESCAPE || parser->unfed[0] == ';' ||
            (continues && piece.length == 1))
            text_add_bytes(&piece, &escape, 1);
        text_add_bytes(&piece, parser->unfed, 1);
    }
    if (parser->unfed[0])
        text_add_bytes(&piece, &escape, 1);
    return buffer;
}

static void add_unescaped(struct text *text, const char *escaped)
{
    for (; escaped[0]; escaped++) {
        if (escaped[0] == ESCAPE && !*++escaped)
            break;
        text_add_bytes(text, escaped, 1);
    }
}

static struct text make_room(struct parser *parser, const char *longest)
{
    size_t size = strlen(longest) + 1;
    char *room = mistakes_check_memory(parser->mistakes, arena_alloc(parser->arena, size));
    return room ? text_in(room, size) : (struct text){0};
}

static const char *copy_name(struct parser *parser, const char *escaped)
{
    struct text name = make_room(parser, escaped);
    if (!name.data)
        return NULL;
    add_unescaped(&name, escaped);
    return unquote(trim_blanks(name.data));
}

/* Returns the first line of its value, or NULL if there is no key or no memory. */
static struct value_line *add_entry(struct parser *parser, const char *section, const char *key)
{
    struct ini_entry *entry = arena_alloc(parser->arena, sizeof(*entry));
    if (!mistakes_check_memory(parser->mistakes, entry))
        return NULL;
    entry->key = copy_name(parser, key);
    if (!entry->key || !entry->key[0])
        return NULL;
    entry->section_line = parser->heading_line;
    if (parser->last && parser->last->section_line == entry->section_line)
        entry->section = parser->last->section;
    else if (entry->section_line)
        entry->section = copy_name(parser, section);
    *(parser->last ? &parser->last->next : &parser->first) = entry;
    parser->last = entry;
    return &entry->value;
}

static struct value_line *continue_entry(struct parser *parser)
{
    parser->last_value->next = arena_alloc(parser->arena, sizeof(struct value_line));
    return mistakes_check_memory(parser->mistakes, parser->last_value->next);
}

/* inih's handler. Some builds also call it with no key, for a heading, or with no value. */
static int take_piece(void *context, const char *section, const char *key, const char *value)
{
    struct parser *parser = context;
    if (!key || !value)
        return 1;
    if (!parser->value.data) {
        struct text room = make_room(parser, parser->line);
        if (!room.data)
            return 0;
        struct value_line *line =
            parser->kind == LINE_ENTRY ? add_entry(parser, section, key) : continue_entry(parser);
        if (!line)
            return 0;
        *line = (struct value_line){.text = room.data, .place = parser->place};
        parser->last_value = line;
        parser->value = room;
        parser->in_entry = true;
    }
    add_unescaped(&parser->value, value);
    if (!parser->unfed[0]) {
        parser->last_value->text = skip_blanks(parser->value.data);
        parser->expects_more |= !parser->last_value->text[0];
    }
    return 1;
}

struct ini_entry *ini_file_parse(struct arena *arena, char *text, const char *file,
                                 struct mistakes *mistakes)
{
    struct parser parser = {.arena = arena, .mistakes = mistakes, .place.name = file};
    parser.unread = text;
    ini_parse_stream(feed_piece, &parser, take_piece, &parser);
    return parser.first;
}
