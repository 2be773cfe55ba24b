/* This process, from the shim's start in it: who it is, and its share of the record. */
#ifndef THREADSTAT_PROCESS_H
#define THREADSTAT_PROCESS_H

#include "counters/counter_set.h"
#include "preload/lifecycle/run.h"
#include "record/line.h"
#include "record/tally.h"

enum process_phase { PHASE_UNSTARTED, PHASE_STARTING, PHASE_RUNNING, PHASE_ENDED };

/* What a process tells the program that it becomes by exec. */
struct handover {
    struct line_owner owner;
    unsigned image;
    bool first;
    struct usage used;          /* by earlier programs, as the kernel's totals never start again */
    struct run_queue run_queue; /* of the thread that calls exec */
};

struct process {
    _Atomic enum process_phase phase;
    struct handover self;
    bool measured; /* false if `include` or `exclude` leaves this program out */
    bool speaks;   /* only the first process does, and of an MPI job only rank 0 */
    struct launch launch;
    char *const *arguments;
    const char *program;
    uint64_t start_ns;
    struct record_file record;
    struct tally *tally; /* NULL unless it will print a table */
};

extern struct process process;

/* Starts the shim, the first time. A library's constructor may need it before ours has run. */
void process_start(void);

/* False before the start, after the end, and in a child of vfork or of a raw clone. */
bool process_is_running(void);

/*
 * Such a program is not measured. TSan takes our threads' first and last moments for crashes, our
 * atomics for races, and our locks for an order that the program does not have.
 */
bool process_has_tsan(void);

/* Nanoseconds since the run's origin, for a time on the monotonic clock. */
uint64_t process_time_ns(uint64_t monotonic_ns);

/* The entry of PROCESS_VARIABLE, for an exec. Async-signal-safe. */
void process_add_handover(struct text *entry);

/* In a forked child, under the state lock: makes it a process of its own that starts from zero. */
void process_become_child(uint64_t fork_ns);

#endif
