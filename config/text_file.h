/* Reading a small text file whole, from inside any program. */
#ifndef THREADSTAT_TEXT_FILE_H
#define THREADSTAT_TEXT_FILE_H

#include "base/arena.h"

/*
 * Reads a file or a pipe of up to SETTINGS_MAX_FILE_SIZE bytes. Returns NULL and sets `problem`
 * (static) if that fails. Never waits long for a pipe, and never reads a terminal.
 */
char *text_file_read(struct arena *arena, const char *path, const char **problem);

#endif
