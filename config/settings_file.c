#include "config/settings_file.h"

#include <string.h>

#include "base/environment.h"
#include "base/text.h"
#include "config/scan.h"

enum section { SECTION_SETTINGS, SECTION_METRICS, SECTION_EVENTS, SECTION_UNKNOWN };

struct file {
    struct loader *loader;
    const char *group;
    struct list *lists;
    enum section section;
    const char *cpus; /* what follows `events` in the heading, or NULL */
    const char *values[KEY_COUNT];
};

const char *loader_expand_home(struct loader *loader, const char *path)
{
    if (path[0] != '~' || path[1] != '/')
        return path;
    const char *home = environment_get(loader->mistakes.sources->environment, "HOME");
    if (!home)
        return path;
    return mistakes_check_memory(&loader->mistakes,
                                 arena_printf(loader->arena, "%s%s", home, path + 1));
}

void loader_set(struct loader *loader, int key, const char *text, struct place place)
{
    const char *expanded = loader_expand_home(loader, text);
    const char *refusal = expanded ? keys[key].set(loader->settings, expanded) : NULL;
    if (refusal)
        MISTAKE(&loader->mistakes, place, "bad ", keys[key].info.key, " '", text, "': ", refusal);
}

void loader_append(struct loader *loader, struct list *list, char *text, struct place place)
{
    struct value_line *line = arena_alloc(loader->arena, sizeof(*line));
    if (!mistakes_check_memory(&loader->mistakes, line))
        return;
    line->text = text;
    line->place = place;
    *(list->last ? &list->last->next : &list->first) = line;
    list->last = line;
}

/* `engine papi` looks like more of the list above it. */
static bool lacks_equals_sign(struct loader *loader, const struct value_line *line)
{
    for (size_t key = 0; key < KEY_COUNT; key++) {
        const char *rest = skip_prefix(line->text, keys[key].info.key);
        if (rest && is_blank(*rest)) {
            MISTAKE(&loader->mistakes, line->place, "expected '=' after '", keys[key].info.key,
                    "'");
            return true;
        }
    }
    return false;
}

static void take_value(struct file *file, int key, const struct ini_entry *entry)
{
    struct loader *loader = file->loader;
    bool has_value = false;
    for (const struct value_line *line = &entry->value; line; line = line->next) {
        if (!line->text[0] || (line != &entry->value && lacks_equals_sign(loader, line)))
            continue;
        if (key < KEY_LIST_COUNT) {
            loader_append(loader, &file->lists[key], line->text, line->place);
            continue;
        }
        const char *value = unquote(line->text);
        if (has_value) {
            MISTAKE(&loader->mistakes, line->place, "expected 'key = value', not '", value, "'");
        } else if (file->values[key] && strcmp(file->values[key], value) != 0) {
            MISTAKE(&loader->mistakes, line->place, "'", keys[key].info.key,
                    "' is already set to '", file->values[key], "'");
        } else if (value[0]) {
            file->values[key] = value;
            loader_set(loader, key, value, line->place);
        }
        has_value = true;
    }
}

static void take_setting(struct file *file, const struct ini_entry *entry)
{
    struct mistakes *mistakes = &file->loader->mistakes;
    int key = key_find(entry->key);
    if (key < 0) {
        struct spelling spelling = {.typed = entry->key};
        for (size_t i = 0; i < KEY_COUNT; i++)
            spelling_offer(&spelling, keys[i].info.key);
        mistakes_add_unknown(mistakes, entry->value.place, "key", &spelling,
                             "see 'threadstat run --help' for the keys; formulas go in [metrics]");
    } else if (file->group && key != KEY_EVENTS && key != KEY_GROUPS) {
        MISTAKE(mistakes, entry->value.place, "a group holds events, groups and metrics, but no '",
                keys[key].info.key, "'");
    } else {
        take_value(file, key, entry);
    }
}

/* Quotes around a whole formula are the file's; around a lone name they are the formula's. */
static char *unquote_formula(char *text)
{
    bool is_name = !strpbrk(text, " \t+*()") && (!strchr(text, '/') || strchr(text, '='));
    return is_name && !is_digit(text[is_quote(text[0])]) ? text : unquote(text);
}

/* Takes a line of [metrics] or of [events]. */
static void take_formula(struct file *file, const struct ini_entry *entry)
{
    struct loader *loader = file->loader;
    struct place place = entry->value.place;
    bool is_metric = file->section == SECTION_METRICS;
    if (key_find(entry->key) >= 0) {
        MISTAKE(&loader->mistakes, place, "'", entry->key, "' belongs in [threadstat], not in ",
                is_metric ? "[metrics]" : "[events]");
        return;
    }
    size_t size = 1;
    for (const struct value_line *line = &entry->value; line; line = line->next)
        size += strlen(line->text) + 1;
    char *buffer = mistakes_check_memory(&loader->mistakes, arena_alloc(loader->arena, size));
    if (!buffer)
        return;
    struct text joined = text_in(buffer, size);
    for (const struct value_line *line = &entry->value; line; line = line->next)
        TEXT_ADD(&joined, line->text, " ");
    const char *formula = unquote_formula(trim_blanks(buffer));
    if (is_metric)
        selection_add_metric(&loader->selection, entry->key, formula, file->group, place);
    else
        selection_define_event(&loader->selection, entry->key,
                               (struct event_definition){file->cpus, formula}, file->group, place);
}

static void enter_section(struct file *file, const char *name, struct place place)
{
    static const char *const names[] = {[SECTION_SETTINGS] = "threadstat",
                                        [SECTION_METRICS] = "metrics",
                                        [SECTION_EVENTS] = "events"};
    const char *cpus = skip_prefix(name, "events");
    file->cpus = cpus && is_blank(*cpus) ? skip_blanks(cpus) : NULL;
    struct spelling spelling = {.typed = file->cpus ? "events" : name};
    for (file->section = 0; file->section < SECTION_UNKNOWN; file->section++) {
        if (spelling_same(spelling.typed, names[file->section]))
            return;
        spelling_offer(&spelling, names[file->section]);
    }
    mistakes_add_unknown(&file->loader->mistakes, place, "section", &spelling,
                         "expected [threadstat], [events] or [metrics]");
}

static bool is_likwid_group(const char *text)
{
    return strncmp(text, "EVENTSET", strlen("EVENTSET")) == 0 || strstr(text, "\nEVENTSET");
}

void loader_take_file(struct loader *loader, char *text, const char *path, const char *group,
                      struct list lists[KEY_LIST_COUNT])
{
    if (is_likwid_group(text)) {
        MISTAKE(
            &loader->mistakes, (struct place){.name = path},
            "this is a LIKWID group; write its EVENTSET as `events = NAME, NAME` with the names "
            "that `threadstat list` shows, and its METRICS as `name = formula` under [metrics], "
            "or use a built-in group such as flops, cache or topdown");
        return;
    }
    struct file file = {.loader = loader, .group = group, .lists = lists};
    const char *heading = NULL;
    for (const struct ini_entry *entry =
             ini_file_parse(loader->arena, text, path, &loader->mistakes);
         entry; entry = entry->next) {
        if (entry->section && entry->section != heading)
            enter_section(&file, entry->section, (struct place){path, entry->section_line});
        heading = entry->section;
        if (file.section == SECTION_SETTINGS)
            take_setting(&file, entry);
        else if (file.section != SECTION_UNKNOWN)
            take_formula(&file, entry);
    }
}
