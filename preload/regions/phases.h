/* Dividing what a thread counts in its open parallel regions into work and waiting. */
#ifndef THREADSTAT_PHASES_H
#define THREADSTAT_PHASES_H

#include "preload/regions/openmp.h"
#include "preload/regions/pace.h"

enum {
    EARNING_NS = 250, /* calls and barriers each get 0.4% of the time */
    BURST_SWITCHES = 32,
};

/* The owner's notes on a region's present call. */
struct openmp_call {
    struct reading *net[PHASE_COUNT]; /* its counts so far, less those of our reads */
    uint64_t start_ns;
    uint64_t first_read;
    uint64_t calls_led;
    bool leading;
    _Atomic(struct openmp_thread *) workers;
};

struct openmp_thread {
    struct region *innermost;
    _Atomic enum phase phase;
    _Atomic uint64_t blind_until_ns; /* on the coarse clock; 0 while switches are measured */
    uint64_t blind_ns;
    uint64_t blind_switches;
    unsigned burst_switches;
    struct reading *burst[PHASE_COUNT];
    struct reading *shares[PHASE_COUNT];
    struct reading *read_cost;
    uint64_t reads;
    struct pace call_pace;
    struct pace switch_pace;
    _Atomic uint64_t released_ns; /* when the leader ended the call, or 0 */
    struct openmp_thread *next_worker;
};

/* Brings each open region up to now, and into the next phase. `ending` may be the innermost. */
void phases_advance(struct ledger *ledger, enum phase next, const struct region *ending);
void phases_start_burst(struct openmp_thread *thread);
uint64_t phases_cost_ns(const struct openmp_thread *thread, uint64_t reads);
/*
 * Finds what a switch adds to the span that it ends: the least that a few in a row show. Aside, and
 * on a region that is still new, so that it leaves no trace.
 */
void phases_calibrate(struct ledger *ledger, struct region *region);

#endif
