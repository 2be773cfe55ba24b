/* The settings' flags, from the one table of settings. */
#ifndef THREADSTAT_CHOICES_H
#define THREADSTAT_CHOICES_H

#include <getopt.h>
#include <stdio.h>

#include "config/keys.h"

#define CHOICES_SHORT_OPTIONS "c:e:g:o:"
/* Each key has two spellings, with dashes and with underscores; one more is --config. */
enum { CHOICES_OPTION_COUNT = 2 * KEY_COUNT + 1 };

/* Zero-initialise to start. */
struct choices {
    char *config_path;
    char *flags[KEY_COUNT];
};

/* Fills CHOICES_OPTION_COUNT entries of a getopt table. Long ones have values from 1000. */
void choices_add_options(struct option *options);
/* Returns false if the option is not one of those. */
bool choices_take_option(struct choices *choices, int option, const char *value);
void choices_print_help(FILE *stream);
/* For a subcommand that has no use for the setting with this key. */
void choices_print_help_without(FILE *stream, const char *left_out);

/* As a flag would. A list grows, and any other value is replaced. */
void choices_set(struct choices *choices, const char *key, const char *value);

/* Returns false after a message for each mistake. */
bool choices_load(struct choices *choices, struct settings *settings, struct arena *arena);
/* Puts them into the environment, for the shim. */
void choices_export(const struct choices *choices);
struct choices choices_copy(const struct choices *choices);
void choices_release(struct choices *choices);

#endif
