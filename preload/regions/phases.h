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
    uint64_t calls_led; /* those that were measured, as are the ends here */
    uint64_t end_ns;
    uint64_t calls_at_end;
    struct recent periods;
    struct recent blind_pieces;
    struct recent
        usual_pieces; /* those that were timed, less the work that a burst did not foretell */
    bool leading;
    _Atomic(struct openmp_thread *) workers;
};

/* For a blind time in which each piece between two switches is timed. */
struct stopwatch {
    uint64_t until_ns; /* 0 if they are not */
    uint64_t switched_ns;
    uint64_t long_piece_ns; /* one of this length is read */
    uint64_t work_ns;       /* in the pieces since the last read */
};

struct openmp_thread {
    struct region *innermost;
    _Atomic enum phase phase;
    atomic_bool blind;        /* between bursts, when switches are counted but not read */
    uint64_t coarse_until_ns; /* when that ends; 0 unless the coarse clock is watched */
    uint64_t blind_switches;
    uint64_t blind_ns; /* any more of the span is of the present phase */
    struct stopwatch stopwatch;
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
/* Lets the last measured call stand for the skipped ones that nothing stands for yet. */
void phases_add_estimate(struct totals *totals, uint64_t skipped_calls);
void phases_start_burst(struct openmp_thread *thread);
uint64_t phases_cost_ns(const struct openmp_thread *thread, uint64_t reads);
/*
 * Finds what a switch adds to the span that it ends: the least that a few in a row show. Aside, and
 * on a region that is still new, so that it leaves no trace.
 */
void phases_calibrate(struct ledger *ledger, struct region *region);

static inline void phases_switch_blindly(struct openmp_thread *thread, enum phase phase)
{
    atomic_store_explicit(&thread->phase, phase, memory_order_relaxed);
    thread->blind_switches++;
}

void phases_switch_slowly(struct openmp_thread *thread, enum phase phase);

/* Inside a measured call: from now on the thread waits, or works. Returns what it did before. */
static inline __attribute__((always_inline)) enum phase phases_switch(enum phase phase)
{
    struct openmp_thread *thread = this_openmp;
    if (!thread || !thread->innermost)
        return PHASE_WORK;
    enum phase before = thread->phase;
    if (phase == before)
        return before;
    if (__builtin_expect(thread->coarse_until_ns && coarse_now_ns() < thread->coarse_until_ns,
                         true))
        phases_switch_blindly(thread, phase);
    else
        phases_switch_slowly(thread, phase);
    return before;
}

#endif
