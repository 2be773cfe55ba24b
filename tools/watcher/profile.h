/* `profile`: samples of the program counter, summed by thread and function. */
#ifndef THREADSTAT_WATCHER_PROFILE_H
#define THREADSTAT_WATCHER_PROFILE_H

#include "tools/watcher/feature.h"

extern const struct watch_feature profile_feature;

#endif
