/* Where a thread may run, and where it last ran. Async-signal-safe. */
#ifndef THREADSTAT_PLACEMENT_H
#define THREADSTAT_PLACEMENT_H

#include <stdbool.h>
#include <sys/types.h>

enum { PLACEMENT_LIST_SIZE = 512 };

struct placement {
    char cpus[PLACEMENT_LIST_SIZE]; /* such as "0-3,8"; empty if unknown */
    int last_cpu;                   /* -1 if unknown, as is the next */
    int node;
};

/* Of the caller, by two system calls. */
void placement_read_own(struct placement *placement);
/* Of a thread of any process, given the `last_cpu` of its `proc_stat`. May open a directory. */
void placement_read(pid_t tid, int last_cpu, struct placement *placement);

#endif
