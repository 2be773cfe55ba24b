/* Temporary directories. */
#ifndef THREADSTAT_RUN_DIRECTORY_H
#define THREADSTAT_RUN_DIRECTORY_H

#include <sys/types.h>

#include "record/place.h"

/*
 * Makes a directory whose name others can guess, or accepts one that only this user can write to.
 * Returns 0, or -1 with errno set.
 */
int directory_claim(const char *path, mode_t mode);

/* Removes a directory of files. */
void directory_remove(const char *path);

#endif
