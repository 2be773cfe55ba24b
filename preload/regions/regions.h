/* Regions in the life of a thread and a process. */
#ifndef THREADSTAT_REGIONS_H
#define THREADSTAT_REGIONS_H

#include "preload/lifecycle/features.h"

extern struct feature regions_feature;

/* Where a thread keeps its ledger, which is NULL until it uses regions or the API. */
static inline struct ledger **thread_ledger(const struct thread *thread)
{
    return feature_state(&regions_feature, thread);
}

/* The feature's `write_thread`. */
void regions_write(const struct thread *thread, const struct thread_sink *sink);

#endif
