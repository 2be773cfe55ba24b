#include "tools/util/cli.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/spelling.h"
#include "base/text.h"

static const char *subcommand;

void cli_set_subcommand(const char *name)
{
    subcommand = name;
}

char *must_format_list(const char *format, va_list list)
{
    char *string = NULL;
    return must_exist(vasprintf(&string, format, list) < 0 ? NULL : string);
}

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list list)
{
    char *message = must_format_list(format, list);
    char *printable = printable_copy(message);
    fprintf(stderr, "threadstat: %s\n", printable);
    free(printable);
    free(message);
}

void cli_warn(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    say(format, list);
    va_end(list);
}

int cli_error(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    say(format, list);
    va_end(list);
    return EXIT_ERROR;
}

int cli_usage_error(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    say(format, list);
    va_end(list);
    fprintf(stderr, "Try 'threadstat %s%s--help'.\n", subcommand ? subcommand : "",
            subcommand ? " " : "");
    return EXIT_ERROR;
}

static void explain_long_option(const char *word, const struct option *options)
{
    char *typed = must_exist(strndup(word + 2, strcspn(word + 2, "=")));
    struct spelling spelling = {.typed = typed};
    for (; options->name; options++)
        spelling_offer(&spelling, options->name);
    if (strcmp(spelling.nearest, typed) == 0)
        cli_usage_error("--%s takes no value", typed);
    else if (*spelling.nearest)
        cli_usage_error("unknown option --%s; did you mean --%s?", typed, spelling.nearest);
    else
        cli_usage_error("unknown or ambiguous option --%s", typed);
    free(typed);
}

int cli_next_option(int argc, char **argv, const char *short_options, const struct option *options)
{
    int before = optind;
    int option = getopt_long(argc, argv, short_options, options, NULL);
    if (option == ':') {
        cli_usage_error("%s needs a value", argv[optind - 1]);
        return '?';
    }
    if (option == '?' && optind > before && strncmp(argv[optind - 1], "--", 2) == 0)
        explain_long_option(argv[optind - 1], options);
    else if (option == '?')
        cli_usage_error("unknown option -%c", optopt);
    return option;
}

int cli_choose(const char *option, const char *value, const char *const *choices, size_t count)
{
    char buffer[256];
    struct text known = TEXT_IN(buffer);
    for (size_t i = 0; i < count; i++) {
        if (spelling_same(value, choices[i]))
            return (int)i;
        TEXT_ADD(&known, i == 0 ? "" : i + 1 < count ? ", " : " or ", choices[i]);
    }
    cli_usage_error("%s takes %s, not '%s'", option, buffer, value);
    return -1;
}

bool cli_parse_count(const char *option, const char *value, long most, long *count)
{
    char *end = NULL;
    errno = 0;
    *count = strtol(value, &end, 10);
    if (!errno && !*end && *count >= 1 && *count <= most)
        return true;
    cli_usage_error("%s takes a whole number from 1 to %ld, not '%s'", option, most, value);
    return false;
}

bool cli_wants_colour(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(no_colour && *no_colour) && terminal && strcmp(terminal, "dumb") != 0 &&
           isatty(fileno(stream));
}

void *must_exist(void *allocated)
{
    if (!allocated) {
        fputs("threadstat: out of memory\n", stderr);
        exit(EXIT_ERROR);
    }
    return allocated;
}

void *must_allocate(size_t count, size_t size)
{
    return must_exist(calloc(count ? count : 1, size ? size : 1));
}

char *must_copy(const char *string)
{
    return must_exist(strdup(string));
}

char *must_format(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    char *string = must_format_list(format, list);
    va_end(list);
    return string;
}

void *must_extend(void *array, size_t count, size_t new_count, size_t size)
{
    array = must_exist(reallocarray(array, new_count, size));
    memset((char *)array + count * size, 0, (new_count - count) * size);
    return array;
}

void *must_grow(void *array, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if (!array || (count & (count - 1)) == 0)
        array = must_exist(reallocarray(array, count ? 2 * count : 1, size));
    memset((char *)array + count * size, 0, size);
    return array;
}

char *trimmed_copy(const char *text, size_t length)
{
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return must_exist(strndup(text, length));
}

char *printable_copy(const char *string)
{
    size_t size = strlen(string) + 1;
    struct text text = text_in(must_allocate(size, 1), size);
    text_add_printable(&text, string);
    return text.data;
}
