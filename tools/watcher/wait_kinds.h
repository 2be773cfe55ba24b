/* What kind of wait a blocked thread is in. */
#ifndef THREADSTAT_WATCHER_WAIT_KINDS_H
#define THREADSTAT_WATCHER_WAIT_KINDS_H

#include "counters/proc.h"
#include "tools/watcher/address_space.h"
#include "tools/watcher/blocked_call.h"

/* Returns false if the thread is not blocked. */
bool blocked_call_parse(const char *line, struct blocked_call *call);
struct wait wait_of_call(const struct blocked_call *call, const struct proc_task *task,
                         struct address_space *space);

/* By the kernel's function that it sleeps in, as its `wchan` file names it. This is coarser. */
struct wait wait_of_channel(const char *channel);

#endif
