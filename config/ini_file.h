/* INI text as people type it, turned into a list of entries. */
#ifndef THREADSTAT_INI_FILE_H
#define THREADSTAT_INI_FILE_H

#include "base/arena.h"
#include "config/mistakes.h"

/* One line of a value: without blanks around it, but with its quotes. */
struct value_line {
    struct value_line *next;
    char *text;
    struct place place;
};

struct ini_entry {
    struct ini_entry *next;
    const char *section; /* NULL before the first heading; one pointer for all under a heading */
    int section_line;
    const char *key;
    struct value_line value; /* the key's own line, which may hold no text */
};

/* Cuts `text` up in place. Lines with a mistake are left out. Returns the first entry, or NULL. */
struct ini_entry *ini_file_parse(struct arena *arena, char *text, const char *file,
                                 struct mistakes *mistakes);

#endif
