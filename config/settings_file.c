#include "config/settings_file.h"

#include <string.h>

#include "base/environment.h"
#include "base/text.h"
#include "config/scan.h"

enum section { SECTION_SETTINGS, SECTION_METRICS, SECTION_UNKNOWN };

struct file {
    struct loader *loader;
    const char *group;
    struct list *lists;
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

static void take_metric(struct file *file, const struct ini_entry *entry)
{
    struct loader *loader = file->loader;
    if (key_find(entry->key) >= 0) {
        MISTAKE(&loader->mistakes, entry->value.place, "'", entry->key,
                "' belongs in [threadstat], not in [metrics]");
        return;
    }
    size_t size = 1;
    for (const struct value_line *line = &entry->value; line; line = line->next)
        size += strlen(line->text) + 1;
    char *buffer = mistakes_check_memory(&loader->mistakes, arena_alloc(loader->arena, size));
    if (!buffer)
        return;
    struct text formula = text_in(buffer, size);
    for (const struct value_line *line = &entry->value; line; line = line->next)
        TEXT_ADD(&formula, line->text, " ");
    selection_add_metric(&loader->selection, entry->key, unquote_formula(trim_blanks(buffer)),
                         file->group, entry->value.place);
}

static enum section enter_section(struct loader *loader, const char *name, struct place place)
{
    static const char *const names[] = {
        [SECTION_SETTINGS] = "threadstat", [SECTION_METRICS] = "metrics"};
    struct spelling spelling = {.typed = name};
    for (enum section section = 0; section < SECTION_UNKNOWN; section++) {
        if (spelling_same(name, names[section]))
            return section;
        spelling_offer(&spelling, names[section]);
    }
    mistakes_add_unknown(&loader->mistakes, place, "section", &spelling,
                         "expected [threadstat] or [metrics]");
    return SECTION_UNKNOWN;
}

void loader_take_file(struct loader *loader, char *text, const char *file, const char *group,
                      struct list lists[KEY_LIST_COUNT])
{
    struct file state = {.loader = loader, .group = group, .lists = lists};
    enum section section = SECTION_SETTINGS;
    const char *heading = NULL;
    for (const struct ini_entry *entry =
             ini_file_parse(loader->arena, text, file, &loader->mistakes);
         entry; entry = entry->next) {
        if (entry->section && entry->section != heading)
            section =
                enter_section(loader, entry->section, (struct place){file, entry->section_line});
        heading = entry->section;
        if (section == SECTION_SETTINGS)
            take_setting(&state, entry);
        else if (section == SECTION_METRICS)
            take_metric(&state, entry);
    }
}
