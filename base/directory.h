/* Listing a directory without opendir, which allocates. Async-signal-safe. */
#ifndef THREADSTAT_DIRECTORY_H
#define THREADSTAT_DIRECTORY_H

/* Gets each entry that does not start with a dot. Returns 0, or -errno if it cannot be opened. */
int directory_visit(const char *path, void (*visit)(void *context, const char *name),
                    void *context);

#endif
