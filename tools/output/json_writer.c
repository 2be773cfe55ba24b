#include "tools/output/json_writer.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "tools/util/cli.h"

static bool needs_no_escape(const char *string)
{
    while (*string >= ' ' && *string <= '~' && *string != '"' && *string != '\\' && *string != '<')
        string++;
    return !*string;
}

static void print_string(FILE *stream, const char *string)
{
    if (string && needs_no_escape(string)) {
        putc_unlocked('"', stream);
        fputs_unlocked(string, stream);
        putc_unlocked('"', stream);
        return;
    }
    char small[512];
    size_t size = string ? 6 * strlen(string) + 3 : sizeof("null");
    struct text text = text_in(size <= sizeof(small) ? small : must_allocate(size, 1), size);
    text_add_json(&text, string);
    for (const unsigned char *byte = (unsigned char *)text.data; *byte; byte++) {
        /* JSON allows U+0080 to U+009F as they are, but terminals obey them. */
        bool is_control = byte[0] == 0xc2 && byte[1] < 0xa0;
        if (is_control || *byte == '<')
            fprintf(stream, "\\u%04x", is_control ? *++byte : *byte);
        else
            putc_unlocked(*byte, stream);
    }
    if (text.data != small)
        free(text.data);
}

static void start_line(FILE *stream, unsigned depth)
{
    putc_unlocked('\n', stream);
    for (unsigned i = 0; i < 2 * depth; i++)
        putc_unlocked(' ', stream);
}

static void start_item(struct json_writer *out, const char *key)
{
    if (out->depth && out->has_items)
        putc_unlocked(',', out->stream);
    if (out->depth && out->depth <= out->lines_to_depth)
        start_line(out->stream, out->depth);
    out->has_items = true;
    if (key) {
        print_string(out->stream, key);
        putc_unlocked(':', out->stream);
    }
}

static void open_container(struct json_writer *out, const char *key, const char *brackets)
{
    assert(out->depth < JSON_WRITER_MAX_DEPTH);
    start_item(out, key);
    putc_unlocked(brackets[0], out->stream);
    out->closers[out->depth++] = brackets[1];
    out->has_items = false;
}

void write_object(struct json_writer *out, const char *key)
{
    open_container(out, key, "{}");
}

void write_array(struct json_writer *out, const char *key)
{
    open_container(out, key, "[]");
}

void write_end(struct json_writer *out)
{
    if (out->has_items && out->depth <= out->lines_to_depth)
        start_line(out->stream, out->depth - 1);
    putc_unlocked(out->closers[--out->depth], out->stream);
    out->has_items = true;
    if (!out->depth)
        putc_unlocked('\n', out->stream);
}

void write_string(struct json_writer *out, const char *key, const char *string)
{
    start_item(out, key);
    print_string(out->stream, string);
}

void write_integer(struct json_writer *out, const char *key, int64_t integer)
{
    write_value(out, key, figure_whole(integer, 0));
}

void write_boolean(struct json_writer *out, const char *key, bool value)
{
    start_item(out, key);
    fputs_unlocked(value ? "true" : "false", out->stream);
}

/* Writes a number with at most three decimals as "%.15g" would, but ten times faster. */
static bool add_short_decimal(struct text *text, double number)
{
    enum { SCALE = 1000 };
    if (number <= 0 || number >= 1e12)
        return false;
    uint64_t scaled = (uint64_t)llround(number * SCALE);
    if ((double)scaled / SCALE != number)
        return false;
    text_add_unsigned(text, scaled / SCALE);
    text_add(text, scaled % SCALE ? "." : "");
    for (uint64_t rest = scaled % SCALE; rest; rest = rest * 10 % SCALE)
        text_add_repeated(text, (char)('0' + rest * 10 / SCALE), 1);
    return true;
}

void print_number(FILE *stream, struct figure value)
{
    char buffer[24];
    struct text text = TEXT_IN(buffer);
    if (value.whole)
        text_add_signed(&text, value.integer);
    if (value.whole || add_short_decimal(&text, value.number))
        fwrite_unlocked(buffer, 1, text.length, stream);
    else
        fprintf(stream, "%.15g", value.number);
}

void write_value(struct json_writer *out, const char *key, struct figure value)
{
    start_item(out, key);
    if (value.present)
        print_number(out->stream, value);
    else
        fputs_unlocked("null", out->stream);
}

void write_marks(struct json_writer *out, const char *key, unsigned marks)
{
    write_array(out, key);
    for (unsigned i = 0; i < MARK_KINDS; i++) {
        if (marks & 1U << i)
            write_string(out, NULL, mark_names[i]);
    }
    write_end(out);
}
