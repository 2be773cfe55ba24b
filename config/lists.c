#include "config/lists.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "config/event_list.h"
#include "config/scan.h"
#include "config/text_file.h"

/* Cuts the next item off the text at the cursor. */
static char *next_item(char **cursor, const char *separators)
{
    char *item = *cursor + strspn(*cursor, separators);
    size_t length = strcspn(item, separators);
    *cursor = item + length + (item[length] != '\0');
    item[length] = '\0';
    return length ? item : NULL;
}

/* LIKWID's files end in .txt, and get a message of their own. */
static bool is_path(const char *name)
{
    const char *extension = strrchr(name, '.');
    return strchr(name, '/') ||
           (extension && (spelling_same(extension, ".ini") || spelling_same(extension, ".txt")));
}

/* A path in a file is relative to that file, unless that is a pipe such as /dev/fd/63. */
static const char *locate(struct loader *loader, const char *name, struct place place)
{
    const char *path = loader_expand_home(loader, name);
    const char *slash = place.line ? strrchr(place.name, '/') : NULL;
    if (!path || path[0] == '/' || !slash || skip_prefix(place.name, "/dev/fd/") ||
        skip_prefix(place.name, "/proc/") || strcmp(place.name, "/dev/stdin") == 0)
        return path;
    int length = (int)(slash - place.name);
    return mistakes_check_memory(&loader->mistakes,
                                 arena_printf(loader->arena, "%.*s/%s", length, place.name, path));
}

static const struct group_info *find_built_in(struct loader *loader, const char *name,
                                              struct place place)
{
    const struct group_info *group = settings_find_group(name);
    if (group)
        return group;
    struct spelling spelling = {.typed = name};
    for (size_t i = 0; i < settings_group_count(); i++)
        spelling_offer(&spelling, settings_group(i)->name);
    mistakes_add_unknown(&loader->mistakes, place, "group", &spelling,
                         "see 'threadstat list', or give a path that holds '/' or ends in .ini");
    return NULL;
}

/* Each group is loaded once, which also ends a circle of groups. */
static bool claim_group(struct loader *loader, const char *file, struct place place)
{
    for (size_t i = 0; i < loader->group_count; i++) {
        if (strcmp(loader->groups[i], file) == 0)
            return false;
    }
    if (loader->group_count < SETTINGS_MAX_GROUPS) {
        loader->groups[loader->group_count++] = file;
        return true;
    }
    if (!loader->groups_overflowed)
        MISTAKE(&loader->mistakes, place, "the limit is 64 groups: '", file,
                "' and those after it are left out");
    loader->groups_overflowed = true;
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by SETTINGS_MAX_GROUPS */
void loader_add_group(struct loader *loader, const char *name, struct place place)
{
    const char *file;
    char *text;
    if (is_path(name)) {
        const char *problem;
        file = locate(loader, name, place);
        if (!file || !claim_group(loader, file, place))
            return;
        text = text_file_read(loader->arena, file, &problem);
        if (!text)
            MISTAKE(&loader->mistakes, place, "cannot read the group '", file, "': ", problem);
    } else {
        const struct group_info *group = find_built_in(loader, name, place);
        if (!group || !claim_group(loader, group->name, place))
            return;
        file = name = group->name;
        text = mistakes_check_memory(&loader->mistakes, arena_strdup(loader->arena, group->ini));
    }
    struct list lists[KEY_LIST_COUNT] = {0};
    if (text)
        loader_take_file(loader, text, file, name, lists);
    loader_select(loader, lists, name);
}

/* Blanks separate groups, except in the name of a file that exists. */
static bool names_one_file(struct loader *loader, const char *text, struct place place)
{
    const char *path = strchr(text, ' ') && is_path(text) ? locate(loader, text, place) : NULL;
    return path && SYSTEM_CALL(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void loader_select(struct loader *loader, const struct list lists[KEY_LIST_COUNT],
                   const char *group)
{
    event_list_select(&loader->selection, lists[KEY_EVENTS].first, group);
    for (struct value_line *line = lists[KEY_GROUPS].first; line; line = line->next) {
        for (char *part; (part = next_item(&line->text, LIST_PUNCTUATION));) {
            part = trim_blanks(part);
            const char *separators =
                names_one_file(loader, part, line->place) ? "" : LIST_SEPARATORS;
            for (char *name; (name = next_item(&part, separators));)
                loader_add_group(loader, name, line->place);
        }
    }
}

struct string_list loader_split_patterns(struct loader *loader, const struct list *list)
{
    struct string_list patterns = {0};
    size_t most = 0;
    for (const struct value_line *line = list->first; line; line = line->next)
        most += strlen(line->text) / 2 + 1;
    if (most)
        patterns.items = mistakes_check_memory(
            &loader->mistakes, arena_alloc(loader->arena, most * sizeof(*patterns.items)));
    for (struct value_line *line = list->first; line && patterns.items; line = line->next) {
        for (char *pattern; (pattern = next_item(&line->text, LIST_SEPARATORS));) {
            if (strchr(pattern, '/'))
                MISTAKE(&loader->mistakes, line->place, "the pattern '", pattern,
                        "' holds a '/', but is matched against a name, not a path");
            else
                patterns.items[patterns.count++] = pattern;
        }
    }
    return patterns;
}
