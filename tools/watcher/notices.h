/* The socket on which the shim tells us of programs that it cannot count. */
#ifndef THREADSTAT_WATCHER_NOTICES_H
#define THREADSTAT_WATCHER_NOTICES_H

#include "tools/watcher/watch.h"

enum { NOTICES_NAME_SIZE = 48 };

/* Zero-initialise to start. */
struct notices {
    char name[NOTICES_NAME_SIZE]; /* empty if we do not listen */
    struct caller *callers;
    size_t caller_count;
};

void notices_listen(struct notices *notices, struct watch *watch);
/* Serves all who are waiting. */
void notices_take(struct notices *notices, struct watch *watch);
void notices_close(struct notices *notices, struct watch *watch);

#endif
