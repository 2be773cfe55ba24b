/* The `command` of a record's line, for people. */
#ifndef THREADSTAT_COMMAND_LINE_H
#define THREADSTAT_COMMAND_LINE_H

#include "tools/reader/json.h"

enum { COMMAND_LINE_SIZE = 1000 + sizeof("...") };

/* Quoted as for a shell, and cut to fit. */
void command_line_quote(const struct json *line, char buffer[COMMAND_LINE_SIZE]);
/* The same for equal commands. */
uint64_t command_line_hash(const struct json *line);
/* What tells one step of a build from the next: its first source file, else its -o, else NULL. */
const char *command_line_file(const struct json *line);
/* A file's name, with its directory's if that is short. */
const char *path_tail(const char *path);

#endif
