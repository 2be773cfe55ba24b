/* Reading words and numbers, whatever the locale. */
#ifndef THREADSTAT_SCAN_H
#define THREADSTAT_SCAN_H

#include <stdbool.h>
#include <stdint.h>

/* No name holds a quote, so a quoted list and a list of quoted names come to the same. */
#define LIST_PUNCTUATION ",;\"'"
#define LIST_SEPARATORS LIST_PUNCTUATION " \t\n\v\f\r"

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* Counts '_' as a letter, as names do. */
static inline bool is_letter(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           character == '_';
}

static inline bool is_blank(char character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static inline bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* Like strchr, it leaves constness to the caller. */
char *skip_blanks(const char *text);
/* Cuts the blanks off the end in place, and returns the first other character. */
char *trim_blanks(char *text);
/* The rest of `text` after `prefix` in any letter case, or NULL. */
const char *skip_prefix(const char *text, const char *prefix);
/* Takes one pair of quotes off in place, if it encloses the whole text. */
char *unquote(char *text);

/* Steps over digits. Returns false if there are none, or if they overflow. */
bool scan_unsigned(const char **cursor, uint64_t *number);
bool scan_hex(const char **cursor, uint64_t *number);
/* Hexadecimal after `0x`, and otherwise decimal. */
bool scan_number(const char **cursor, uint64_t *number);
/* The value of a text of digits alone, or -1 if it is NULL, anything else, or past INT_MAX. */
int parse_natural(const char *text);

/* The shell's `*`, `?` and `[...]` over bytes. fnmatch allocates in a multibyte locale. */
bool pattern_matches(const char *pattern, const char *name);

#endif
