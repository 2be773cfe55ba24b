/* INI text as people type it, turned into a list of lines. */
#ifndef THREADSTAT_INI_LINES_H
#define THREADSTAT_INI_LINES_H

#include "base/arena.h"
#include "config/mistakes.h"

enum ini_kind { INI_SECTION, INI_ENTRY, INI_CONTINUATION };

/* Blank lines, comments and lines with a mistake are left out. */
struct ini_line {
    struct ini_line *next;
    struct place place;
    enum ini_kind kind;
    char *name;  /* of the section or the key */
    char *value; /* without blanks around it, but with its quotes */
};

/* Cuts `text` up in place. Returns the first line, or NULL if there is none. */
struct ini_line *ini_lines_parse(struct arena *arena, char *text, const char *file,
                                 struct mistakes *mistakes);

/* The first line after this one that does not continue it. */
struct ini_line *ini_line_after(const struct ini_line *line);

#endif
