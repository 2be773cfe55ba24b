/* A PAPI event set for each thread. A stopped set goes to the next thread that starts. */
#ifndef THREADSTAT_PAPI_SET_H
#define THREADSTAT_PAPI_SET_H

#include "counters/kernel.h"

struct papi_set;

/*
 * Builds the first set from the plan's SOURCE_PAPI events, whose PAPI codes are at the same index
 * of `codes`. Returns false if PAPI refuses them, or wants other counters than the group has.
 */
bool papi_sets_prepare(const struct plan *plan, const struct plan_group *group, const int *codes);

/* NULL if memory is short. The counters then work without one, since PAPI only derives values. */
struct papi_set *papi_set_take(void);
/* On the thread to be counted. Returns 0, or -errno after giving the set back. */
int papi_set_start(struct papi_set *set, const struct plan *plan, const struct plan_group *group,
                   const struct counter_target *target, struct descriptor *descriptors);
/*
 * Makes PAPI count from the group's counts in `slots`, and zeroes its own slots there. With
 * PAPI_read as the baseline, the thread would be charged for PAPI's work on the formulas.
 */
void papi_set_reset(struct papi_set *set, uint64_t *slots);
/* From any thread, and async-signal-safe. Fills the group's slots and PAPI's. */
int papi_set_read(const struct papi_set *set, bool verify, uint64_t *slots);
void papi_set_stop(struct papi_set *set);

#endif
