/*
 * Where records go. Without `output`, each run has a directory in the user's state directory, or
 * else in a private one among the temporary files. Either of those two is a store. A store also
 * has an index: for each working directory, links to the records of the runs that started there,
 * whose names sort by time. So finding the newest opens no old record.
 */
#ifndef THREADSTAT_RECORD_PLACE_H
#define THREADSTAT_RECORD_PLACE_H

#include <limits.h>

#include "base/arena.h"
#include "base/text.h"
#include "config/launcher.h"

#define STORE_INDEX ".started-in"

/* In the order of preference. */
enum store { STORE_STATE, STORE_TEMPORARY, STORE_COUNT };

/* Returns false if the environment names no such store, or if it is another user's. */
bool store_find(enum store store, char path[PATH_MAX]);
/* Adds "/" and the path, within a store, of the index of a directory, named as by getcwd. */
void store_add_index_path(struct text *path, const char *directory);
/* When the run started, from the name of a link in an index. */
uint64_t store_link_unix_ns(const char *name);

/* TMPDIR if it is an absolute path that we can write to, else /tmp. */
const char *directory_for_temporaries(void);

/* `path` from the current directory, as an absolute path; NULL without memory. */
const char *record_absolute_path(struct arena *arena, const char *path);
/*
 * The absolute directory for the `output` setting, which may be NULL; NULL for `none`. All ranks
 * of a launch get the same. It makes the store, but not the directory itself.
 */
const char *record_directory(struct arena *arena, const char *output, const char *program,
                             const char *run_id);
/* Links the absolute directory of a run that starts now in the index, if a store can be made. */
void record_add_to_index(const char *directory, const struct launch *launch);

/* Adds at most 64 bytes of `part`, with '_' for whatever a shell would need quoted. */
void text_add_file_name_part(struct text *text, const char *part);

#endif
