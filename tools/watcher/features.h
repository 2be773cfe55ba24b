/* Calls each feature that the settings ask for. feature.h says what the calls mean. */
#ifndef THREADSTAT_WATCHER_FEATURES_H
#define THREADSTAT_WATCHER_FEATURES_H

#include "tools/watcher/watch.h"

void watch_features_start(struct watch *watch);
void watch_features_cover(struct watch *watch, pid_t pid, pid_t tid);
uint64_t watch_features_work(struct watch *watch, uint64_t now_ns);
void watch_features_end_thread(struct watch *watch, struct watched_thread *thread);
void watch_features_finish(struct watch *watch);

#endif
