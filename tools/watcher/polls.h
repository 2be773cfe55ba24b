/* Reading what /proc has on a counted thread or process. */
#ifndef THREADSTAT_WATCHER_POLLS_H
#define THREADSTAT_WATCHER_POLLS_H

#include "tools/watcher/watch.h"

/* Its CPU time and its wait for a core, which are quick to read. Returns false if it is gone. */
bool poll_thread(struct watched_thread *thread);
/* Whether it has run since `poll_details`. */
bool poll_details_are_stale(const struct watched_thread *thread);
/* The other columns, its name and its placement; `stat` gets the rest. Follows `poll_thread`. */
bool poll_details(struct watched_thread *thread, struct proc_stat *stat);

/* The process's arguments, if an exec has changed them. */
void poll_words(struct watched_process *process);
/* The kernel's totals for it, its peak memory and its title. */
void poll_process(struct watched_process *process);

#endif
