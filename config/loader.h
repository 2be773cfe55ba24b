/* What the parts of settings_load share. */
#ifndef THREADSTAT_LOADER_H
#define THREADSTAT_LOADER_H

#include "config/ini_lines.h"
#include "config/keys.h"
#include "config/selection.h"

/* One line of a list, not yet split. A flag or a variable gives a list of one line. */
struct list_line {
    struct list_line *next;
    char *text;
    struct place place;
};

struct list {
    struct list_line *first, *last;
};

struct loader {
    struct settings *settings;
    struct arena *arena;
    struct mistakes mistakes;
    struct selection selection;
    const char *groups[SETTINGS_MAX_GROUPS]; /* those that were loaded */
    size_t group_count;
    bool groups_overflowed;
};

/* settings_file.c */

/* Sets a key that is not a list, from text that it may keep. */
void loader_set(struct loader *loader, int key, const char *text, struct place place);
void loader_append(struct loader *loader, struct list *list, char *text, struct place place);
/* Replaces a leading `~/`, as no shell does for a file or after `--flag=`. NULL on no memory. */
const char *loader_expand_home(struct loader *loader, const char *path);
/* Takes in the settings file, or the file of `group`. Its lists are left in `lists`. */
void loader_take_file(struct loader *loader, char *text, const char *file, const char *group,
                      struct list lists[KEY_LIST_COUNT]);

/* lists.c */

/* Adds the events and the groups in `lists`, on behalf of `group` or NULL. */
void loader_select(struct loader *loader, const struct list lists[KEY_LIST_COUNT],
                   const char *group);
void loader_add_group(struct loader *loader, const char *name, struct place place);
struct string_list loader_split_patterns(struct loader *loader, const struct list *list);

#endif
