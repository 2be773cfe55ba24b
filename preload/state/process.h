/* This process, from the shim's start in it: who it is, and its share of the record. */
#ifndef THREADSTAT_PROCESS_H
#define THREADSTAT_PROCESS_H

#include "counters/counter_set.h"
#include "preload/state/run.h"
#include "record/command.h"
#include "record/exit_totals.h"
#include "record/line.h"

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
    /* A seccomp filter forbids our system calls, so we make none. */
    atomic_bool sandboxed;
    /* `delay` has not ended, so nothing is written. */
    atomic_bool warming_up;

    /* These are the program's, and a forked child keeps them. */
    bool measured;   /* false if `include` or `exclude` leaves this program out */
    bool joined_run; /* another program began the run */
    struct launch launch;
    char *const *arguments;
    const char *program;
    struct command command; /* a copy, since programs overwrite their arguments */
    struct record_file record;

    /* `process_begin` sets these, at the start and again in a forked child. */
    struct handover self;
    uint64_t start_ns;
    bool speaks;                /* only the first process does, and of an MPI job only rank 0 */
    bool record_refused;        /* its first line failed, and the user has been told */
    struct exit_totals *totals; /* NULL unless it will print a table */
};

extern struct process process;

/* Makes the caller a new process, which has no table and has written nothing. */
void process_begin(uint64_t start_ns);

/* False before the start, after the end, and in a child of vfork or of a raw clone. */
bool process_is_running(void);

/*
 * Such a program is not measured. TSan takes our threads' first and last moments for crashes, our
 * atomics for races, and our locks for an order that the program does not have.
 */
bool process_has_tsan(void);

/* Nanoseconds since the run's origin, for a time on the monotonic clock. */
uint64_t process_time_ns(uint64_t monotonic_ns);

#endif
