#include "base/text.h"

#include "base/array.h"

#define NOT_UTF8 UINT32_MAX

static const char digits[] = "0123456789abcdef";

struct text text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){.data = buffer, .capacity = capacity};
}

/* Returns where to put `*length` bytes, after cutting that down to what fits. */
static char *extend(struct text *text, size_t *length)
{
    size_t room = text->capacity - 1 - text->length;
    if (*length > room) {
        *length = room;
        text->overflowed = true;
    }
    char *place = text->data + text->length;
    text->length += *length;
    place[*length] = '\0';
    return place;
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    char *place = extend(text, &length);
    memcpy(place, bytes, length);
}

void text_add_repeated(struct text *text, char character, size_t times)
{
    char *place = extend(text, &times);
    memset(place, character, times);
}

void text_add_all(struct text *text, const char *const *strings)
{
    for (; *strings; strings++)
        text_add(text, *strings);
}

static inline void add_in_base(struct text *text, uint64_t number, unsigned base)
{
    char buffer[20];
    size_t start = sizeof(buffer);
    do {
        buffer[--start] = digits[number % base];
        number /= base;
    } while (number);
    text_add_bytes(text, buffer + start, sizeof(buffer) - start);
}

void text_add_unsigned(struct text *text, uint64_t number)
{
    add_in_base(text, number, 10);
}

void text_add_hex(struct text *text, uint64_t number)
{
    add_in_base(text, number, 16);
}

void text_add_hex_bytes(struct text *text, const void *bytes, size_t length)
{
    for (const unsigned char *byte = bytes; length--; byte++)
        text_add_bytes(text, (const char[]){digits[*byte >> 4], digits[*byte & 15]}, 2);
}

void text_add_signed(struct text *text, int64_t number)
{
    if (number < 0)
        text_add(text, "-");
    text_add_unsigned(text, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

uint64_t text_read_unsigned(const char **cursor)
{
    uint64_t number = 0;
    for (; **cursor >= '0' && **cursor <= '9'; ++*cursor)
        number = number * 10 + (uint64_t)(**cursor - '0');
    return number;
}

/* Steps over one character, or over one byte if none starts there. mbrtowc obeys the locale. */
static uint32_t next_character(const char **cursor)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*cursor)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return NOT_UTF8;
    size_t more = 1 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x3fU >> more);
    for (size_t i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return NOT_UTF8;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return NOT_UTF8;
    *cursor += more;
    return code;
}

void text_add_json(struct text *text, const char *string)
{
    if (!string) {
        text_add(text, "null");
        return;
    }
    text_add(text, "\"");
    const char *plain = string;
    while (*string) {
        if (*string > '"' && *string < 0x7f && *string != '\\') {
            string++;
            continue;
        }
        const char *start = string;
        uint32_t code = next_character(&string);
        if (code >= 0x20 && code != 0x7f && code != '"' && code != '\\' && code != NOT_UTF8)
            continue;
        text_add_bytes(text, plain, (size_t)(start - plain));
        plain = string;
        if (code == NOT_UTF8)
            text_add(text, "\\ufffd");
        else if (code == '"' || code == '\\')
            text_add(text, (const char[]){'\\', (char)code, '\0'});
        else
            TEXT_ADD(text, "\\u00", (const char[]){digits[code >> 4], digits[code & 15], '\0'});
    }
    text_add_bytes(text, plain, (size_t)(string - plain));
    text_add(text, "\"");
}

struct code_range {
    uint32_t first, last;
};

static bool in_ranges(uint32_t code, const struct code_range *ranges, size_t count)
{
    for (size_t i = 0; i < count && code >= ranges[i].first; i++) {
        if (code <= ranges[i].last)
            return true;
    }
    return false;
}

void text_add_printable(struct text *text, const char *string)
{
    static const struct code_range unsafe[] = {
        {0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}, {NOT_UTF8, NOT_UTF8}};
    while (*string) {
        const char *start = string;
        uint32_t code = next_character(&string);
        size_t length = (size_t)(string - start);
        if (length >= text->capacity - text->length) {
            text->overflowed = true;
            return;
        }
        if (in_ranges(code, unsafe, ARRAY_LENGTH(unsafe)))
            text_add(text, "?");
        else
            text_add_bytes(text, start, length);
    }
}

size_t text_columns(const char *printable)
{
    static const struct code_range combining[] = {
        {0x300, 0x36f}, {0x200b, 0x200f}, {0xfe00, 0xfe0f}};
    static const struct code_range wide[] = {
        {0x1100, 0x115f}, {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},   {0xf900, 0xfaff},  {0xfe30, 0xfe6f},
        {0xff00, 0xff60}, {0xffe0, 0xffe6}, {0x1f300, 0x1faff}, {0x20000, 0x3fffd}};
    size_t columns = 0;
    while (*printable) {
        uint32_t code = next_character(&printable);
        if (!in_ranges(code, combining, ARRAY_LENGTH(combining)))
            columns += in_ranges(code, wide, ARRAY_LENGTH(wide)) ? 2 : 1;
    }
    return columns;
}
