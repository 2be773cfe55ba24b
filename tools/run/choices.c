#include "tools/run/choices.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/text_file.h"
#include "tools/run/shim.h"
#include "tools/util/cli.h"

enum { FIRST_LONG_OPTION = 1000, HELP_INDENT = 26, MAX_FLAG_SIZE = 32 };

static const char config_variable[] = "THREADSTAT_CONFIG";

static int option_of(int key)
{
    return key == KEY_EVENTS           ? 'e'
           : key == KEY_GROUPS         ? 'g'
           : key == key_find("output") ? 'o'
                                       : FIRST_LONG_OPTION + key;
}

/* The key with dashes, as flags are usually spelt: `max-size` for `max_size`. */
static const char *flag_of(int key)
{
    static char flags[KEY_COUNT][MAX_FLAG_SIZE];
    snprintf(flags[key], sizeof(flags[key]), "%s", keys[key].info.key);
    for (char *underscore; (underscore = strchr(flags[key], '_'));)
        *underscore = '-';
    return flags[key];
}

void choices_add_options(struct option *options)
{
    *options++ = (struct option){"config", required_argument, NULL, 'c'};
    for (int key = 0; key < KEY_COUNT; key++) {
        *options++ = (struct option){flag_of(key), required_argument, NULL, option_of(key)};
        *options++ = (struct option){keys[key].info.key, required_argument, NULL, option_of(key)};
    }
}

static void replace(char **string, char *replacement)
{
    free(*string);
    *string = replacement;
}

void choices_set(struct choices *choices, const char *key, const char *value)
{
    int index = key_find(key);
    char **flag = &choices->flags[index];
    replace(flag, index < KEY_LIST_COUNT && *flag ? must_format("%s,%s", *flag, value)
                                                  : must_copy(value));
}

bool choices_take_option(struct choices *choices, int option, const char *value)
{
    if (option == 'c') {
        replace(&choices->config_path, must_copy(value));
        return true;
    }
    for (int key = 0; key < KEY_COUNT; key++) {
        if (option == option_of(key)) {
            choices_set(choices, keys[key].info.key, value);
            return true;
        }
    }
    return false;
}

void choices_print_help(FILE *stream)
{
    choices_print_help_without(stream, "");
}

void choices_print_help_without(FILE *stream, const char *left_out)
{
    fprintf(stream, "%-*s%s\n", HELP_INDENT, "  -c, --config FILE",
            "Read settings from an INI file");
    for (int key = 0; key < KEY_COUNT; key++) {
        const struct setting_info *info = &keys[key].info;
        if (strcmp(info->key, left_out) == 0)
            continue;
        int option = option_of(key);
        int width = option < FIRST_LONG_OPTION ? fprintf(stream, "  -%c, ", option)
                                               : fprintf(stream, "      ");
        width += fprintf(stream, "--%s %s", flag_of(key), info->value_name);
        /* Two spaces part a flag from its text: the man pages and completion rely on that. */
        if (width + 2 > HELP_INDENT) {
            fputc('\n', stream);
            width = 0;
        }
        fprintf(stream, "%*s%s [%s]\n", HELP_INDENT - width, "", info->help, info->default_text);
    }
}

/* A pipe can be read only once, and the shim must read it too. The copy lasts as long as we do. */
static bool copy_if_pipe(char **flag, const char *variable)
{
    const char *path = *flag && **flag ? *flag : getenv(variable);
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return true;
    struct arena arena = {0};
    const char *problem = NULL;
    const char *text = text_file_read(&arena, path, &problem);
    int copy = text ? memfd_create("settings", MFD_CLOEXEC) : -1;
    if (text && (copy < 0 || write(copy, text, strlen(text)) != (ssize_t)strlen(text)))
        problem = strerror(errno);
    if (problem)
        cli_warn("%s: cannot read the settings: %s", path, problem);
    else
        replace(flag, must_format("/proc/%d/fd/%d", getpid(), copy));
    arena_release(&arena);
    return !problem;
}

static void complain(void *context, const char *message)
{
    (void)context;
    cli_warn("%s", message);
}

bool choices_load(struct choices *choices, struct settings *settings, struct arena *arena)
{
    if (!copy_if_pipe(&choices->config_path, config_variable) ||
        !copy_if_pipe(&choices->flags[KEY_GROUPS], keys[KEY_GROUPS].info.variable))
        return false;
    struct settings_sources sources = {environ, choices->config_path,
                                       (const char *const *)choices->flags, complain, NULL};
    int mistakes = settings_load(settings, arena, &sources);
    if (mistakes < 0)
        exit(cli_error("out of memory"));
    return mistakes == 0;
}

void choices_export(const struct choices *choices)
{
    for (int key = 0; key < KEY_COUNT; key++) {
        if (choices->flags[key] && choices->flags[key][0])
            must_set_variable(keys[key].info.variable, choices->flags[key]);
    }
    if (choices->config_path)
        must_set_variable(config_variable, choices->config_path);
}

struct choices choices_copy(const struct choices *choices)
{
    struct choices copy = {.config_path =
                               choices->config_path ? must_copy(choices->config_path) : NULL};
    for (int key = 0; key < KEY_COUNT; key++)
        copy.flags[key] = choices->flags[key] ? must_copy(choices->flags[key]) : NULL;
    return copy;
}

void choices_release(struct choices *choices)
{
    free(choices->config_path);
    for (int key = 0; key < KEY_COUNT; key++)
        free(choices->flags[key]);
}
