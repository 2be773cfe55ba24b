/* The lines of the processes and threads that the watcher counts. */
#ifndef THREADSTAT_WATCHER_LINES_H
#define THREADSTAT_WATCHER_LINES_H

#include "tools/watcher/watch.h"

/* The process line comes with the first other line, since an exec usually follows a fork. */
void lines_write_thread(struct watched_thread *thread, bool is_sample);
void lines_write_exit(struct watched_process *process);
/* Before the process takes the name of its next program. */
void lines_note_exec(struct watched_process *process);

#endif
