/* What the writers and the readers of a record agree on. docs/record.md describes the format. */
#ifndef THREADSTAT_RECORD_FORMAT_H
#define THREADSTAT_RECORD_FORMAT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { RECORD_FORMAT = 1 };

enum line_type {
    LINE_UNKNOWN,
    LINE_PROCESS,
    LINE_THREAD,
    LINE_SAMPLE,
    LINE_REGION,
    LINE_EXIT,
    LINE_COMMAND,
    LINE_UNMEASURED,
    LINE_WAITS,
    LINE_PROFILE,
    LINE_TYPE_COUNT
};

/* Such a line tells of a thread by its ids, and may stand anywhere in the run's files. */
static inline bool line_type_is_side(enum line_type type)
{
    return type == LINE_WAITS || type == LINE_PROFILE;
}

/* How a program ended. ENDING_UNKNOWN is for one that has no exit line, and is never written. */
enum ending_kind {
    ENDING_UNKNOWN,
    ENDING_EXIT,
    ENDING_SIGNAL,
    ENDING_EXEC,
    ENDING_SANDBOX,
    ENDING_GONE,     /* seen from outside, by a watcher that could not learn its status */
    ENDING_DETACHED, /* the watcher left, and the program ran on */
    ENDING_COUNT
};

/* What a process used outside the counts of its threads. */
enum account {
    ACCOUNT_STARTUP,
    ACCOUNT_OVERHEAD,
    ACCOUNT_EXCLUDED,
    ACCOUNT_UNATTRIBUTED,
    ACCOUNT_COUNT
};

/* The names in the record. */
const char *line_type_name(enum line_type type);
const char *ending_name(enum ending_kind kind);
const char *account_name(enum account account);

/* Both give the UNKNOWN value for a name that this version does not know. */
enum line_type line_type_named(const char *name);
enum ending_kind ending_named(const char *name);

/* The process that a line belongs to. */
struct line_owner {
    pid_t pid;
    uint64_t birth_ns; /* with the pid, makes the key */
};

/* An address in a file of code, from which the command finds the function's name. */
struct code_place {
    const char *module; /* an absolute path, or NULL if the place is unknown */
    uintptr_t offset;
    const char *build_id; /* in hex, or NULL */
};

#endif
