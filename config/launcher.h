/* What an MPI launcher tells a rank about itself. */
#ifndef THREADSTAT_LAUNCHER_H
#define THREADSTAT_LAUNCHER_H

#include <stdbool.h>

struct launch {
    int rank;
    int local_rank; /* among the ranks of this host, or -1 if unknown */
    int size;       /* or -1 if unknown */
};

enum { RUN_ID_SIZE = 48 };

/* Returns false if no launcher started this process. Reads `environment`, and perhaps /proc. */
bool launcher_find_rank(char *const *environment, struct launch *launch);

/*
 * Names a new run, in letters, digits and '-'. All ranks of one launch get the same name, on every
 * host, and other launches get others. Outside a launch, or in one of a single rank, each call
 * gives a new name, which sorts by time. Uses no malloc, stdio stream or time zone.
 */
void launcher_name_run(char *const *environment, char id[RUN_ID_SIZE]);

#endif
