#include "config/tracepoints.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/array.h"
#include "base/directory.h"
#include "base/keeper.h"
#include "config/scan.h"

enum { NAME_SIZE = SETTINGS_MAX_NAME_LENGTH + 1, PATH_SIZE = 2 * NAME_MAX + 64 };

struct tracepoint_name {
    char system[NAME_SIZE];
    const char *name;
    const char *modifiers; /* with their colon, or "" */
};

static bool split_name(const char *event, struct tracepoint_name *parts)
{
    struct text copy = TEXT_IN(parts->system);
    text_add(&copy, event);
    char *colon = strchr(parts->system, ':');
    if (copy.overflowed || !colon || colon == parts->system || strchr(":", colon[1]) ||
        strpbrk(event, "/."))
        return false;
    char *end = colon + 1 + strcspn(colon + 1, ":");
    parts->name = colon + 1;
    parts->modifiers = event + (end - parts->system);
    *colon = *end = '\0';
    return true;
}

/* Before Linux 4.1, and on some systems since, tracefs is found only inside debugfs. */
static int find_events_directory(const char **directory)
{
    static const char *const places[] = {TRACEFS_PATH "/events",
                                         "/sys/kernel/debug/tracing/events"};
    long errors[ARRAY_LENGTH(places)];
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
        *directory = places[i];
        errors[i] = SYSTEM_CALL(SYS_faccessat, AT_FDCWD, places[i], X_OK);
        if (!errors[i])
            return 0;
    }
    return errors[0] == -ENOENT ? -ENODEV : (int)errors[0];
}

static int read_id(const char *directory, const char *system, const char *name, uint64_t *id)
{
    char path[PATH_SIZE];
    char content[32];
    struct text text = TEXT_IN(path);
    TEXT_ADD(&text, directory, "/", system, "/", name, "/id");
    long length = read_small_file(path, content, sizeof(content));
    const char *cursor = content;
    if (length < 0)
        return length == -ENOTDIR ? -ENOENT : (int)length;
    return scan_unsigned(&cursor, id) ? 0 : -ENOENT;
}

int tracepoint_find(const char *event, uint64_t *id)
{
    struct tracepoint_name parts;
    const char *directory;
    if (!split_name(event, &parts))
        return -ENOENT;
    int error = find_events_directory(&directory);
    return error ? error : read_id(directory, parts.system, parts.name, id);
}

struct search {
    struct arena *arena;
    struct tracepoint_name pattern;
    const char *directory;
    const char *system;
    struct string_list found;
};

static void keep_if_matching(void *context, const char *name)
{
    struct search *search = context;
    struct string_list *found = &search->found;
    uint64_t id;
    if (found->count > SETTINGS_MAX_EVENTS || !pattern_matches(search->pattern.name, name) ||
        read_id(search->directory, search->system, name, &id) != 0)
        return;
    const char *event =
        arena_printf(search->arena, "%s:%s%s", search->system, name, search->pattern.modifiers);
    if (!event)
        return;
    /* qsort may allocate. */
    size_t place = found->count++;
    for (; place && strcmp(found->items[place - 1], event) > 0; place--)
        found->items[place] = found->items[place - 1];
    found->items[place] = event;
}

static void search_system(void *context, const char *system)
{
    struct search *search = context;
    if (!pattern_matches(search->pattern.system, system))
        return;
    char path[PATH_SIZE];
    struct text text = TEXT_IN(path);
    TEXT_ADD(&text, search->directory, "/", system);
    search->system = system;
    directory_visit(path, keep_if_matching, search);
}

struct string_list tracepoints_matching(struct arena *arena, const char *event)
{
    struct search search = {.arena = arena};
    if (!strpbrk(event, "*?[") || !split_name(event, &search.pattern) ||
        find_events_directory(&search.directory) != 0)
        return search.found;
    search.found.items = arena_alloc(arena, (SETTINGS_MAX_EVENTS + 1) * sizeof(char *));
    if (search.found.items)
        directory_visit(search.directory, search_system, &search);
    return search.found;
}
