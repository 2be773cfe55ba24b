/*
 * A struct and an encoder for each type of line. An encoder adds one whole line to the text, reads
 * nothing but its argument, and is async-signal-safe. Times are in nanoseconds since the run's
 * origin, and `counts` have a value for each column of the plan.
 */
#ifndef THREADSTAT_RECORD_ENCODE_H
#define THREADSTAT_RECORD_ENCODE_H

#include "config/launcher.h"
#include "counters/placement.h"
#include "counters/reading.h"
#include "record/command.h"
#include "record/format.h"
#include "record/line.h"

struct process_line {
    struct line_owner owner;
    unsigned image;
    pid_t ppid;
    const char *run;
    const char *host;
    struct launch launch; /* with negative numbers outside a launch */
    bool first;
    bool outside;                /* the watcher counts it, not the shim */
    struct line_owner continues; /* the same process in its own pid namespace, or zeros */
    const char *name;
    struct command command;
    uint64_t origin_unix_ns;
    uint64_t start_ns;
    const struct settings *settings;
    const struct plan *plan;
};

void encode_process(struct text *text, const struct process_line *line);

enum { MOST_EXTRA_COUNTS = 4 };

struct thread_line {
    struct line_owner owner;
    bool is_sample;
    pid_t tid;
    const char *name;
    const char *title; /* that the process gave itself, on its main thread's lines; or NULL */
    uint64_t start_ns;
    uint64_t time_ns;
    uint64_t interval_ns; /* of a sample, if the process's no longer holds; else 0 */
    pid_t creator;        /* or 0 */
    struct code_place routine;
    bool alive;
    bool foreign;
    bool cut_short;                    /* the counts are as of the watcher's last look */
    bool late;                         /* counted only from when the watcher noticed it */
    uint64_t threads;                  /* of a line that sums several; else 0 */
    const struct placement *placement; /* or NULL */
    const struct plan *plan;
    const struct value *counts;
    struct extra_count extra[MOST_EXTRA_COUNTS];
    size_t extra_count;
};

void encode_thread(struct text *text, const struct thread_line *line);

struct region_line {
    struct line_owner owner;
    pid_t tid;
    const char *kind;
    const char *name;
    struct code_place place;
    uint64_t calls;
    uint64_t measured_calls;
    bool unclosed;
    bool exact_time; /* real time is exact, although not all calls were measured */
    const struct plan *plan;
    const struct value *counts;
    const struct value *wait; /* or NULL */
};

void encode_region(struct text *text, const struct region_line *line);

struct exit_line {
    struct line_owner owner;
    uint64_t time_ns;
    enum ending_kind how;
    int number; /* the status or the signal */
    uint64_t lost_lines;
    const struct plan *plan;
    const struct value *counts; /* of the events that are not per thread, or NULL */
    const char *const *warnings;
    size_t warning_count;
    const char *title;         /* that the process gave itself, or NULL */
    uint64_t peak_rss_bytes;   /* or 0 if unknown */
    bool peak_rss_incomplete;  /* it was last read some time before the end */
    uint64_t throttled_ns;     /* by a cgroup's quota, while the program ran */
    unsigned columns;          /* the OS_BITs to write of the next three, or 0 for OS_ACCOUNTED */
    const struct usage *total; /* or NULL */
    const struct usage *accounts; /* one for each `enum account`, or NULL */
    const struct usage *children; /* that it waited for, or NULL */
};

void encode_exit(struct text *text, const struct exit_line *line);

/* A program that the shim could not follow. */
struct unmeasured_line {
    struct line_owner owner;
    pid_t child; /* the process that runs it, which may be the owner */
    uint64_t time_ns;
    const char *program;
    const char *reason;
    bool out_of_reach; /* the record is, for it and for all that it starts */
};

void encode_unmeasured(struct text *text, const struct unmeasured_line *line);

struct command_line {
    const char *run;
    const char *host;
    struct launch launch;
    pid_t pid;
    struct command command;
    uint64_t origin_unix_ns;
    enum ending_kind how;
    int number;
    struct usage counts;
    unsigned columns;       /* the OS_BITs of `counts` that hold a value */
    const char *unmeasured; /* or NULL */
    const char *series;     /* or NULL */
    uint64_t repeat;
    uint64_t throttled_ns;
};

void encode_command(struct text *text, const struct command_line *line);

#endif
