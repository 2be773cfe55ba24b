/* A watched thread's files in /proc. Reading one that is kept open is several times cheaper. */
#ifndef THREADSTAT_WATCHER_THREAD_FILES_H
#define THREADSTAT_WATCHER_THREAD_FILES_H

#include "tools/watcher/watch.h"

/* Makes `thread->task` the thread with this id. */
void thread_files_point_at(struct watched_thread *thread, pid_t tid);
void thread_files_close(struct watched_thread *thread);

#endif
