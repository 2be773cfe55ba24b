/* Parallel regions, whatever the runtime: each thread's work in them, apart from its waiting. */
#ifndef THREADSTAT_PARALLEL_H
#define THREADSTAT_PARALLEL_H

#include "preload/openmp/feature.h"

/* The leader of `this_team` begins its own part, with so many threads in the team. */
void parallel_lead(unsigned size);
/* The call has ended for the whole team. This also ends `this_team`. */
void parallel_end(void);

/* A worker begins its part. That lasts until the leader ends the call, so no end need follow. */
void parallel_join(const struct team *team);

/* From now on the thread waits, or works. Returns what it did before. Outside a call, it works. */
enum phase parallel_switch(enum phase phase);

#endif
