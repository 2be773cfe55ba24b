/* Building text in a given buffer. Async-signal-safe, and blind to the locale. */
#ifndef THREADSTAT_TEXT_H
#define THREADSTAT_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* `data` always ends in NUL. What does not fit is dropped, and `overflowed` is set. */
struct text {
    char *data;
    size_t capacity;
    size_t length;
    bool overflowed;
};

struct text text_in(char *buffer, size_t capacity);
#define TEXT_IN(array) text_in(array, sizeof(array))

void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add_repeated(struct text *text, char character, size_t times);
void text_add_unsigned(struct text *text, uint64_t number);
void text_add_signed(struct text *text, int64_t number);
void text_add_hex(struct text *text, uint64_t number);
/* Two digits for each byte. */
void text_add_hex_bytes(struct text *text, const void *bytes, size_t length);
/* A JSON string with its quotes, or `null`. Bytes that are not UTF-8 become U+FFFD. */
void text_add_json(struct text *text, const char *string);
/*
 * Users' text for a terminal: control characters, direction overrides and bytes that are not UTF-8
 * become '?'.
 */
void text_add_printable(struct text *text, const char *string);

static inline void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

/* Adds each of the strings in turn. */
#define TEXT_ADD(text, ...) text_add_all(text, (const char *const[]){__VA_ARGS__, NULL})
void text_add_all(struct text *text, const char *const *strings);

/* What follows the last slash. */
static inline const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Reads the decimal digits at the cursor, if any, and steps over them. */
uint64_t text_read_unsigned(const char **cursor);

/* Terminal columns that printable text takes. wcwidth would need the program's locale changed. */
size_t text_columns(const char *printable);

#endif
