/* The meaning of the sections and entries in a settings file or a group's file. */
#ifndef THREADSTAT_SETTINGS_FILE_H
#define THREADSTAT_SETTINGS_FILE_H

#include "config/ini_file.h"
#include "config/keys.h"
#include "config/selection.h"

/* The lines of a list, not yet split. A flag or a variable gives one line. */
struct list {
    struct value_line *first, *last;
};

/* What the parts of settings_load share. */
struct loader {
    struct settings *settings;
    struct arena *arena;
    struct mistakes mistakes;
    struct selection selection;
    const char *groups[SETTINGS_MAX_GROUPS]; /* those that were loaded */
    size_t group_count;
    bool groups_overflowed;
};

/* Sets a key that is not a list, from text that it may keep. */
void loader_set(struct loader *loader, int key, const char *text, struct place place);
void loader_append(struct loader *loader, struct list *list, char *text, struct place place);
/* Replaces a leading `~/`, as no shell does for a file or after `--flag=`. NULL on no memory. */
const char *loader_expand_home(struct loader *loader, const char *path);
/* Takes in the settings file, or the file of `group`. Its lists are left in `lists`. */
void loader_take_file(struct loader *loader, char *text, const char *path, const char *group,
                      struct list lists[KEY_LIST_COUNT]);

#endif
