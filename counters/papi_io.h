/*
 * PAPI's system calls, redirected. Left alone, PAPI takes the lowest descriptors, leaks them across
 * exec, reopens a whole set for each event added, pins it, and reads it with rdpmc from whichever
 * thread asks. So for CPU events it gets a stand-in descriptor, which cannot be mapped for rdpmc.
 * The real counters open when PAPI enables the set, on the thread that starts it, and close when
 * PAPI disables it. Other components get real descriptors, moved out of the program's way.
 */
#ifndef THREADSTAT_PAPI_IO_H
#define THREADSTAT_PAPI_IO_H

#include "counters/kernel.h"

/* The natives of a set, in PAPI's order, as PAPI last asked for them. */
struct papi_natives {
    struct counter_spec specs[GROUP_MAX_COUNTERS];
    size_t count;
};

/* What the calling thread's next PAPI call is about. With none, the stand-in does nothing. */
struct papi_call {
    struct papi_natives *natives; /* to learn what PAPI opens */
    bool real_counters;           /* for a component that is not the CPU's */

    const struct plan *plan;
    const struct plan_group *group;
    const struct counter_target *target; /* to start */
    struct descriptor *descriptors;
    const uint8_t *counter_of_native;
    size_t native_count;
    const uint64_t *zero; /* for each counter, the count that PAPI is to see as 0 */
    bool verify;
    uint64_t *slots; /* to read into; without them a read gives zeros */
    int error;
};

bool papi_io_install(void *library);

/* Returns the call that was current, to be set again afterwards: a signal handler may nest one. */
struct papi_call *papi_io_set_call(struct papi_call *call);

/* Whether the program has taken one of the other components' descriptors. */
bool papi_io_lost_descriptor(void);

#endif
