/* Finding the record that the user means when they name none, or name its parent. */
#ifndef THREADSTAT_READER_NEWEST_H
#define THREADSTAT_READER_NEWEST_H

#include <stdbool.h>

#include "record/file.h"

/* What logrotate makes of a record's file: `NAME.1` or `NAME-20270102`, perhaps packed. */
#define ROTATED_FILE_PATTERN "*" RECORD_EXTENSION "[.-][0-9]*"

/*
 * The record of the newest run that started in the directory, or one named `threadstat.*` inside it
 * if that is newer. Returns NULL or a path to free.
 */
char *newest_record(const char *directory);

bool holds_record_files(const char *directory);
/* The names of the files that logrotate has made of record files, and a NULL. Free them all. */
char **rotated_files(const char *path);

#endif
