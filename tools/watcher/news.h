/* Acting on what the kernel reports of the families. */
#ifndef THREADSTAT_WATCHER_NEWS_H
#define THREADSTAT_WATCHER_NEWS_H

#include "tools/watcher/watch.h"

enum news_kind { NEWS_NONE, NEWS_OF_THREADS, NEWS_OF_PROGRAMS };

enum news_kind news_take(struct watch *watch);

/* Reads what a main thread has left in /proc. Returns false if it is in fact alive. */
bool news_read_remains(struct watched_thread *thread);
/* Ends a thread that has ended, once all that will come of it is there. */
void news_settle(struct watched_thread *thread);

#endif
