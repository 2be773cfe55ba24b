/*
 * One thread's counters, from every source. These open and verify descriptors, so the shim calls
 * them under its state lock unless a function says otherwise.
 */
#ifndef THREADSTAT_COUNTER_SET_H
#define THREADSTAT_COUNTER_SET_H

#include "base/keeper.h"
#include "counters/reading.h"

/* The run-queue time cannot change while the thread stays on its core, and is slow to read. */
struct run_queue {
    uint64_t ns;
    /* These two are from the same moment. */
    uint64_t switches;
    uint64_t off_core_ns; /* the clock less the thread's CPU time; 0 if `ns` is unknown */
};

#define RUN_QUEUE_UNKNOWN UINT64_MAX /* in `switches` */

/* Takes `counter_set_size` zeroed bytes. */
struct counter_set {
    const struct plan *plan;
    pid_t tid;
    pid_t own_name_in_proc;
    _Atomic(const char *) failure; /* why the events are not, or no longer, counted */
    bool user_mode_only;           /* as in struct reading */
    struct papi_set *papi;
    struct run_queue run_queue;
    uint64_t own_read_bytes; /* that the thread has read for us, of counters and /proc */
    struct descriptor descriptors[];
};

size_t counter_set_size(const struct plan *plan);

/* Starts counting on the calling thread. A failure shows in the readings. */
void counter_set_open(struct counter_set *set, const struct plan *plan, pid_t tid, pid_t pid);
void counter_set_close(struct counter_set *set);

/*
 * The first reading, by the owner, with the events last so that little of ours follows. `earlier`
 * is from the thread's creation or from before its exec, and usually spares a read of /proc.
 */
void counter_set_read_baseline(struct counter_set *set, struct reading *reading,
                               struct run_queue earlier);
/* Any later one, with the events first. Async-signal-safe, as are those below. */
void counter_set_read_own(struct counter_set *set, struct reading *reading);
/* By another thread. Without `whole`, the clocks are the only OS columns. */
void counter_set_read_other(struct counter_set *set, struct reading *reading, bool whole);

/* Fills only the events' slots and `failure`. Without `verify`, the owner needs no lock. */
void counter_set_read_events(struct counter_set *set, struct reading *reading, bool verify);

/* Gives the known time to a reading that has its switches. Returns whether it still holds. */
bool run_queue_recall(const struct run_queue *known, struct reading *reading);
/* By the owner, if it does not hold. */
void run_queue_refresh(struct run_queue *known, const struct counter_set *set,
                       struct reading *reading);

#endif
