#include "tools/output/words.h"

#include <stdlib.h>
#include <sys/ioctl.h>

#include "record/units.h"
#include "tools/util/cli.h"

enum { DEFAULT_WIDTH = 100, LEAST_WIDTH = 40 };

static void add_number(struct text *text, double number, enum unit unit)
{
    if (unit == UNIT_TIME) {
        units_add_time(text, number);
    } else if (unit == UNIT_RATIO || (unit == UNIT_COUNT && number > 0 && number < 100 &&
                                      number != (double)(int)number)) {
        units_add_ratio(text, number);
    } else if (unit == UNIT_COUNT) {
        units_add_count(text, number);
    } else {
        text_add(text, unit == UNIT_NOISE ? "±" : unit == UNIT_CHANGE && number > 0 ? "+" : "");
        units_add_percent(text, number);
    }
}

struct words words_value(struct figure value, enum unit unit)
{
    struct words words;
    struct text text = TEXT_IN(words.text);
    if (!value.present) {
        text_add(&text, "-");
        return words;
    }
    text_add(&text, value.marks & MARK_ESTIMATED ? "~" : "");
    add_number(&text, value.number, unit);
    TEXT_ADD(&text, value.marks & MARK_INCOMPLETE ? "+" : "",
             value.marks & MARK_PARTIAL ? "*" : "");
    return words;
}

struct words words_time(double ns)
{
    return words_value(figure_real(ns, 0), UNIT_TIME);
}

struct words words_percent(double fraction)
{
    return words_value(figure_real(fraction, 0), UNIT_PERCENT);
}

struct words words_count(size_t count, const char *noun)
{
    struct words words;
    struct text text = TEXT_IN(words.text);
    text_add_unsigned(&text, count);
    TEXT_ADD(&text, " ", noun, count == 1 ? "" : noun[strlen(noun) - 1] == 's' ? "es" : "s");
    return words;
}

struct page page_on(FILE *stream)
{
    struct page page = {stream, DEFAULT_WIDTH, cli_wants_colour(stream), 0};
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col)
        page.width = size.ws_col < LEAST_WIDTH ? LEAST_WIDTH : size.ws_col;
    return page;
}

void page_print_styled(const struct page *page, enum style style, const char *text)
{
    static const char *const codes[] = {"", "1", "2", "33", "31", "32"};
    if (page->colour && style != STYLE_PLAIN && *text)
        fprintf(page->stream, "\033[%sm%s\033[0m", codes[style], text);
    else
        fputs_unlocked(text, page->stream);
}

void page_print_paragraph(const struct page *page, enum style style, const char *lead,
                          const char *text)
{
    char *printable = printable_copy(text);
    size_t indent = text_columns(lead);
    size_t used = indent;
    page_print_styled(page, style, lead);
    char *rest = NULL;
    for (char *word = strtok_r(printable, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        size_t columns = text_columns(word);
        if (used > indent && used + 1 + columns > page->width) {
            fprintf(page->stream, "\n%*s", (int)indent, "");
            used = indent;
        } else if (used > indent) {
            fputc(' ', page->stream);
            used++;
        }
        page_print_styled(page, *lead ? STYLE_PLAIN : style, word);
        used += columns;
    }
    fputc('\n', page->stream);
    free(printable);
}

void cut_to_width(char *printable, size_t width)
{
    if (text_columns(printable) <= width)
        return;
    size_t used = strlen("...");
    char *end = printable;
    for (;;) {
        char character[5] = {end[0]};
        size_t length = 1;
        for (; length < 4 && (end[length] & 0xc0) == 0x80; length++)
            character[length] = end[length];
        used += text_columns(character);
        if (used > width)
            break;
        end += length;
    }
    /* More than 3 columns are cut off, and they took at least as many bytes. */
    memcpy(end, "...", sizeof("..."));
}

void page_print_line(const struct page *page, enum style style, const char *text)
{
    char *printable = printable_copy(text);
    cut_to_width(printable, page->width);
    page_print_styled(page, style, printable);
    fputc('\n', page->stream);
    free(printable);
}

void page_print_legend(const struct page *page)
{
    static const char *const meanings[MARK_KINDS] = {
        "~ estimated", "* partial: some threads have no value", "+ incomplete: there may be more"};
    char buffer[128];
    struct text text = TEXT_IN(buffer);
    for (unsigned i = 0; i < MARK_KINDS; i++) {
        if (page->marks_shown & 1U << i)
            TEXT_ADD(&text, text.length ? ";  " : "", meanings[i]);
    }
    if (text.length)
        page_print_paragraph(page, STYLE_DIM, "", buffer);
}
