/* What all subcommands share: exit statuses, messages, options and memory. */
#ifndef THREADSTAT_CLI_H
#define THREADSTAT_CLI_H

#include <getopt.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum { EXIT_GATE_FAILED = 1, EXIT_ERROR = 2 };

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Names the subcommand in the hint that follows a usage error. */
void cli_set_subcommand(const char *name);

/* Each prints "threadstat: MESSAGE" to stderr, with control characters made harmless. */
void cli_warn(const char *format, ...) PRINTF_LIKE(1);
/* Returns EXIT_ERROR. */
int cli_error(const char *format, ...) PRINTF_LIKE(1);
/* Also points to --help. Returns EXIT_ERROR. */
int cli_usage_error(const char *format, ...) PRINTF_LIKE(1);

/*
 * getopt_long, but it explains a bad option itself and then returns '?'. `short_options` must start
 * with ":", or with "+:" to stop at the first operand.
 */
int cli_next_option(int argc, char **argv, const char *short_options, const struct option *options);
/* The index of `value` in `choices`, in any letter case, or -1 after a usage error. */
int cli_choose(const char *option, const char *value, const char *const *choices, size_t count);
/* Reads a whole number from 1 to `most`. Returns false after a usage error. */
bool cli_parse_count(const char *option, const char *value, long most, long *count);

/* Whether `stream` is a terminal that may be given colour. Honours NO_COLOR and TERM=dumb. */
bool cli_wants_colour(FILE *stream);

/* These end the command with EXIT_ERROR when memory runs out. */
void *must_exist(void *allocated) __attribute__((returns_nonnull));
/* Zeroed. */
void *must_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
char *must_copy(const char *string) __attribute__((returns_nonnull));
char *must_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *must_format_list(const char *format, va_list list)
    __attribute__((format(printf, 1, 0), returns_nonnull));
/* Lengthens an array to exactly `new_count` elements, and zeroes the new ones. */
void *must_extend(void *array, size_t count, size_t new_count, size_t size)
    __attribute__((returns_nonnull));
/* Makes room for element `count` of an array that only this function has ever grown. */
void *must_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
/* Appends a zeroed element, and yields its address. */
#define APPEND(array, count) \
    ((array) = must_grow(array, count, sizeof(__typeof__(*(array)))), &(array)[(count)++])

/* A copy of `length` bytes, without the white space around them. */
char *trimmed_copy(const char *text, size_t length) __attribute__((returns_nonnull));
/* A copy of users' text that is safe on a terminal. */
char *printable_copy(const char *string) __attribute__((returns_nonnull));

#endif
