/* Temporary directories. */
#ifndef THREADSTAT_RUN_DIRECTORY_H
#define THREADSTAT_RUN_DIRECTORY_H

#include <sys/types.h>

/* TMPDIR if it is an absolute path that we can write to, else /tmp. */
const char *directory_for_temporaries(void);

/*
 * Makes a directory whose name others can guess, or accepts one that only this user can write to.
 * Returns 0, or -1 with errno set.
 */
int directory_claim(const char *path, mode_t mode);

/* Removes a directory of files. */
void directory_remove(const char *path);

#endif
