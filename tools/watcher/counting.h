/* The watcher's plan, and the counters that it opens on one thread alone. */
#ifndef THREADSTAT_WATCHER_COUNTING_H
#define THREADSTAT_WATCHER_COUNTING_H

#include "tools/watcher/watch.h"

/* This may load PAPI, so it waits until there is a thread to count. It may be repeated. */
void counting_prepare(struct watch *watch);

enum counter_class counting_class_of(const struct plan_group *group);
/* The slots of the base group, in a reading of a `counting` that has groups. */
const uint64_t *counting_base_slots(const struct counting *counting, const uint64_t *slots);

/* With `at_exec`, they start at the thread's next exec. A failure stays in `thread->own`. */
void own_counters_open(struct watched_thread *thread, enum counter_class kind, bool at_exec);
/* Fills the slots of that class's groups. Returns false if they are not open. */
bool own_counters_read(struct watched_thread *thread, enum counter_class kind, uint64_t *slots);
void own_counters_close(struct watched_thread *thread);

#endif
