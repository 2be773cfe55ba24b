/* Telling a contended lock from an idle wait, where both are a call to futex. */
#ifndef THREADSTAT_WATCHER_FUTEX_WAITS_H
#define THREADSTAT_WATCHER_FUTEX_WAITS_H

#include "tools/watcher/address_space.h"
#include "tools/watcher/blocked_call.h"

struct wait futex_wait_of(const struct blocked_call *call, struct address_space *space);

#endif
