/* Loading the settings from the file, the variables and the flags. */
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/environment.h"
#include "config/lists.h"
#include "config/scan.h"
#include "config/settings.h"
#include "config/text_file.h"

static const char variable_prefix[] = "THREADSTAT_";
static const char config_variable[] = "THREADSTAT_CONFIG";
static const char watcher_variable[] = "THREADSTAT_WATCHER";

static void load_file(struct loader *loader, struct list lists[KEY_LIST_COUNT])
{
    const struct settings_sources *sources = loader->mistakes.sources;
    const char *path = sources->config_path
                           ? sources->config_path
                           : environment_get(sources->environment, config_variable);
    if (!path || !path[0] || !(path = loader_expand_home(loader, path)))
        return;
    const char *problem;
    char *text = text_file_read(loader->arena, path, &problem);
    if (text)
        loader_take_file(loader, text, path, NULL, lists);
    else
        MISTAKE(&loader->mistakes, (struct place){.name = path},
                "cannot read the settings: ", problem);
}

/* Takes a variable or a flag. It is copied, since a program may overwrite its environment. */
static void override(struct loader *loader, int key, const char *value, const char *origin,
                     struct list lists[KEY_LIST_COUNT])
{
    if (!value || !*skip_blanks(value))
        return;
    struct place place = {.name = origin};
    char *text = mistakes_check_memory(&loader->mistakes, arena_strdup(loader->arena, value));
    if (!text)
        return;
    if (key < KEY_LIST_COUNT) {
        lists[key] = (struct list){0};
        loader_append(loader, &lists[key], text, place);
    } else if (*(text = unquote(trim_blanks(text)))) {
        loader_set(loader, key, text, place);
    }
}

/* Others may use our prefix too, so only a near miss of one of our names is a mistake. */
static void check_unknown_variable(struct loader *loader, const char *entry)
{
    static const char *const others[] = {config_variable,   watcher_variable,
                                         "THREADSTAT_RUN",  "THREADSTAT_RUN_ID",
                                         "THREADSTAT_PLAN", "THREADSTAT_PROCESS"};
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++) {
        if (environment_entry_value(entry, others[i]))
            return;
    }
    size_t length = strcspn(entry, "=");
    if (!entry[length] || !entry[length + 1])
        return;
    char *name =
        mistakes_check_memory(&loader->mistakes, arena_strndup(loader->arena, entry, length));
    if (!name)
        return;
    size_t skipped = strlen(variable_prefix);
    struct spelling spelling = {.typed = name + skipped};
    spelling_offer(&spelling, config_variable + skipped);
    for (size_t key = 0; key < KEY_COUNT; key++)
        spelling_offer(&spelling, keys[key].info.variable + skipped);
    if (spelling.nearest[0])
        MISTAKE(&loader->mistakes, (struct place){.name = name}, "unknown variable; did you mean ",
                variable_prefix, spelling.nearest, "?");
}

static void load_variables(struct loader *loader, struct list lists[KEY_LIST_COUNT])
{
    bool seen[KEY_COUNT] = {0}; /* as with getenv, the first of two entries holds */
    for (char *const *entry = loader->mistakes.sources->environment; entry && *entry; entry++) {
        if (strncmp(*entry, variable_prefix, strlen(variable_prefix)) != 0)
            continue;
        int key = 0;
        const char *value = NULL;
        while (key < KEY_COUNT &&
               !(value = environment_entry_value(*entry, keys[key].info.variable)))
            key++;
        if (!value) {
            check_unknown_variable(loader, *entry);
        } else if (!seen[key]) {
            seen[key] = true;
            override(loader, key, value, keys[key].info.variable, lists);
        }
    }
}

static void load_flags(struct loader *loader, struct list lists[KEY_LIST_COUNT])
{
    const char *const *flags = loader->mistakes.sources->flags;
    for (int key = 0; flags && key < KEY_COUNT; key++) {
        char *flag = flags[key] ? arena_printf(loader->arena, "--%s", keys[key].info.key) : NULL;
        if (flags[key] && mistakes_check_memory(&loader->mistakes, flag))
            override(loader, key, flags[key], flag, lists);
    }
}

int settings_load(struct settings *settings, struct arena *arena,
                  const struct settings_sources *sources)
{
    *settings = (struct settings){
        .summary = "stderr", .max_size_bytes = 1000000000, .openmp = true, .mpi = true};
    struct loader loader = {.settings = settings, .arena = arena, .mistakes.sources = sources};
    loader.selection =
        (struct selection){.settings = settings, .arena = arena, .mistakes = &loader.mistakes};
    if (!selection_start(&loader.selection))
        return -ENOMEM;

    /* From weakest to strongest, so that a bad value leaves the next best in force. */
    struct list lists[KEY_LIST_COUNT] = {0};
    load_file(&loader, lists);
    load_variables(&loader, lists);
    load_flags(&loader, lists);
    const char *watcher = environment_get(sources->environment, watcher_variable);
    if (watcher && watcher[0])
        settings->watcher = mistakes_check_memory(&loader.mistakes, arena_strdup(arena, watcher));

    size_t own_metric_count = settings->metric_count;
    loader_select(&loader, lists, NULL);
    if (!settings->event_count && !settings->os_columns_named && !loader.selection.defined_count &&
        settings->metric_count == own_metric_count)
        loader_add_group(&loader, "default", (struct place){.name = "the defaults"});
    selection_finish(&loader.selection);
    settings->include = loader_split_patterns(&loader, &lists[KEY_INCLUDE]);
    settings->exclude = loader_split_patterns(&loader, &lists[KEY_EXCLUDE]);
    settings->functions = loader_split_patterns(&loader, &lists[KEY_FUNCTIONS]);
    return loader.mistakes.out_of_memory ? -ENOMEM : loader.mistakes.count;
}
