/*
 * A family is a thread, its root, and all the threads and processes that descend from it after we
 * came. They inherit counters from the root, and the kernel reports the start of each, its names,
 * its end and then its exact counts, however short its life. On a kernel that does not report
 * counts, a family inherits no counters.
 */
#ifndef THREADSTAT_WATCHER_FAMILY_H
#define THREADSTAT_WATCHER_FAMILY_H

#include "tools/watcher/reports.h"

struct family_request {
    pid_t tid; /* of the root; 0 for the caller, which is not counted itself */
    bool at_exec;
    bool with_hardware;
};

/* Returns NULL if it cannot be had. The family lasts until its last member leaves. */
struct family *family_open(struct watch *watch, struct family_request request);
void family_join(struct family *family, struct watched_thread *thread);
void family_leave(struct watched_thread *thread);
/* For a family that never had a member. */
void family_close(struct family *family);

bool family_counts(const struct family *family, enum counter_class kind);
/* Whether all of the thread's inherited counts have arrived. */
bool family_has_delivered(const struct watched_thread *thread);
/* The kernel does not report the root's counts. They follow once the other members have ended. */
bool family_has_root(const struct family *family, const struct watched_thread *thread);
void family_settle_root(struct watched_thread *thread);

void family_take_count(struct watched_thread *thread, size_t counter, struct report_count count);
/* For a thread whose counts have been delivered: fills the groups' slots of a reading. */
void family_fill_slots(const struct watched_thread *thread, uint64_t *slots);

/* At the end of `delay`, starts the counters that have waited for it. */
void families_start_counting(struct watch *watch);

#endif
