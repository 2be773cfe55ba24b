/* Adding processes and threads to the watch, and ending them. */
#ifndef THREADSTAT_WATCHER_TREE_H
#define THREADSTAT_WATCHER_TREE_H

#include "tools/watcher/watch.h"

/* It has no threads yet, and is left to the shim until `tree_count_process`. */
struct watched_process *tree_add_process(struct watch *watch, pid_t pid, pid_t ppid,
                                         uint64_t start_ns);
/* Forgets the threads that it had so far. */
void tree_count_process(struct watched_process *process);
/* Ends the threads that it still has, writes its exit line if it is counted, and frees it. */
void tree_end_process(struct watched_process *process);
/* Frees it with no line. */
void tree_drop_process(struct watched_process *process);

struct watched_thread *tree_add_thread(struct watched_process *process, pid_t tid,
                                       uint64_t start_ns);
/* Adds those in /proc that we do not know, with their whole lives. Returns false if it is gone. */
bool tree_find_threads(struct watched_process *process);
/* A thread that calls exec takes the process's id. */
void tree_move_thread(struct watched_thread *thread, pid_t tid);
/* Leaves out all that it has done so far. */
void tree_restart_thread(struct watched_thread *thread);
/* The same for the process's totals. */
void tree_restart_process(struct watched_process *process);
/* Opens those counters on it that it does not inherit, and software ones in any case. */
void tree_open_counters(struct watched_thread *thread, bool at_exec);
/* At an attach: makes each thread the root of a family, as far as the descriptors go. */
void tree_found_families(struct watch *watch);

/* Writes its line if it is counted, and frees it. Its process stays. */
void tree_end_thread(struct watched_thread *thread);
/* Frees it with no line. */
void tree_drop_thread(struct watched_thread *thread);

#endif
