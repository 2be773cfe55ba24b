/*
 * `-g waits`: looks at each thread at random times, and notes what it is blocked on. The report
 * splits the thread's blocked time, which is exact, in the proportions that these polls found.
 */
#ifndef THREADSTAT_WATCHER_WAITS_H
#define THREADSTAT_WATCHER_WAITS_H

#include "tools/watcher/feature.h"

extern const struct watch_feature waits_feature;

#endif
