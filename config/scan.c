#include "config/scan.h"

#include <limits.h>
#include <string.h>

#include "base/spelling.h"

char *skip_blanks(const char *text)
{
    while (is_blank(*text))
        text++;
    return (char *)text;
}

char *trim_blanks(char *text)
{
    size_t length = strlen(text);
    while (length && is_blank(text[length - 1]))
        text[--length] = '\0';
    return skip_blanks(text);
}

const char *skip_prefix(const char *text, const char *prefix)
{
    return spelling_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

char *unquote(char *text)
{
    char *closing = is_quote(text[0]) ? strchr(text + 1, text[0]) : NULL;
    if (!closing || closing[1])
        return text;
    *closing = '\0';
    return text + 1;
}

bool scan_unsigned(const char **cursor, uint64_t *number)
{
    if (!is_digit(**cursor))
        return false;
    for (*number = 0; is_digit(**cursor); ++*cursor) {
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, **cursor - '0', number))
            return false;
    }
    return true;
}

bool scan_hex(const char **cursor, uint64_t *number)
{
    size_t length = strspn(*cursor, "0123456789abcdefABCDEF");
    for (*number = 0; length && !(*number >> 60); length--) {
        char digit = *(*cursor)++;
        *number = *number << 4 | (uint64_t)((digit & 15) + (is_digit(digit) ? 0 : 9));
        if (length == 1)
            return true;
    }
    return false;
}

bool scan_number(const char **cursor, uint64_t *number)
{
    if (!skip_prefix(*cursor, "0x"))
        return scan_unsigned(cursor, number);
    *cursor += strlen("0x");
    return scan_hex(cursor, number);
}

int parse_natural(const char *text)
{
    uint64_t number;
    return text && scan_unsigned(&text, &number) && !*text && number <= INT_MAX ? (int)number : -1;
}

/* Returns the pattern after its first element if that matches the byte, else NULL. */
static const char *match_byte(const char *pattern, unsigned char byte)
{
    if (pattern[0] == '[') {
        bool negated = pattern[1] == '!' || pattern[1] == '^';
        const char *member = pattern + 1 + negated;
        const char *end = *member ? strchr(member + 1, ']') : NULL;
        bool found = false;
        for (; end && member < end; member++) {
            unsigned char first = (unsigned char)*member;
            if (member + 2 < end && member[1] == '-')
                member += 2;
            found |= byte >= first && byte <= (unsigned char)*member;
        }
        if (end)
            return found != negated ? end + 1 : NULL;
    }
    return pattern[0] == '?' || (unsigned char)pattern[0] == byte ? pattern + 1 : NULL;
}

bool pattern_matches(const char *pattern, const char *name)
{
    const char *after_star = NULL;
    const char *star_end = name;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = name;
        } else if ((pattern = match_byte(pattern, (unsigned char)*name))) {
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++star_end;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}
