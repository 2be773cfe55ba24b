/* Finding records, and the runs that they hold. */
#ifndef THREADSTAT_CATALOG_H
#define THREADSTAT_CATALOG_H

#include "tools/reader/sections.h"

/* Zero-initialise to start. */
struct catalog {
    struct run_entry **runs; /* oldest first */
    size_t run_count;
    struct run_entry **chosen; /* oldest first; several are the repeats of one measurement */
    size_t chosen_count;
    char *place; /* the first directory or file, for messages */

    struct reader reader;
    struct run_list list;
};

/*
 * Lists the runs in these files and directories; with none, in the record of the newest run that
 * started here. `only_runs`,
 * if not NULL, are the ids of the only runs of interest. Returns 0, or -1 after a message.
 */
int catalog_scan(struct catalog *catalog, const char *const *paths, size_t path_count,
                 const char *const *only_runs, size_t only_run_count);
/*
 * Chooses a run by its id or a part of it, a series by its name, or "all"; with NULL, the newest
 * run and the other repeats of its series. Returns 0, or -1 after a message.
 */
int catalog_choose(struct catalog *catalog, const char *wanted);
void catalog_release(struct catalog *catalog);

#endif
