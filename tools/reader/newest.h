/* Finding the record that the user means when they name none, or name its parent. */
#ifndef THREADSTAT_READER_NEWEST_H
#define THREADSTAT_READER_NEWEST_H

#include <stdbool.h>

/* Each of these returns NULL or a path to free. */

/* The record of the newest run that started in the current directory, or else one that lies here.
 */
char *newest_record_here(void);
/* The newest directory named `threadstat.*` inside this one that holds a record. */
char *newest_record_inside(const char *directory);

bool holds_record_files(const char *directory);
/* The names of the files that logrotate has made of record files, and a NULL. Free them all. */
char **rotated_files(const char *path);

#endif
