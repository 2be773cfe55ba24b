/* The table of settings. */
#ifndef THREADSTAT_KEYS_H
#define THREADSTAT_KEYS_H

#include "config/settings.h"

/* The lists come first in the table, in this order. */
enum key_list { KEY_EVENTS, KEY_GROUPS, KEY_INCLUDE, KEY_EXCLUDE, KEY_FUNCTIONS, KEY_LIST_COUNT };
enum { KEY_COUNT = 17 };

struct setting_info {
    const char *key;
    const char *variable;
    const char *value_name; /* for the help, such as "LIST" */
    const char *default_text;
    const char *help;
};

struct key {
    struct setting_info info;
    const char *(*set)(struct settings *settings, const char *text); /* NULL for a list */
};

extern const struct key keys[KEY_COUNT];

/* The index of the key with this name in any letter case, or -1. */
int key_find(const char *name);

#endif
