/* Reading the calling thread's own hardware counters without a system call. */
#ifndef THREADSTAT_USER_READ_H
#define THREADSTAT_USER_READ_H

#include "counters/counter_set.h"

struct user_pages;

/*
 * Verifies the descriptors. `latest` has the events as just read. NULL if the kernel allows it for
 * no group. A child of fork must map its own.
 */
struct user_pages *user_pages_map(struct counter_set *set, const struct reading *latest);
void user_pages_unmap(struct user_pages *pages, const struct plan *plan);

/* Fills the group's slots as `kernel_group_read` does, or returns false if that is needed now. */
bool user_pages_read(struct user_pages *pages, const struct plan_group *group, uint64_t *slots);

#endif
