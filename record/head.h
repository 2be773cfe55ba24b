/*
 * Learning what a line says from its first bytes, without parsing it. This relies on the order in
 * which the encoders write their fields, so no other directory matches raw bytes.
 * Async-signal-safe.
 */
#ifndef THREADSTAT_RECORD_HEAD_H
#define THREADSTAT_RECORD_HEAD_H

#include <stdbool.h>
#include <stddef.h>

#include "record/format.h"

/* A head has at least this many bytes of its line, or all of them. A NUL follows somewhere. */
enum { HEAD_SIZE = 128 };

/* For a line of `owner` that claims an ending, takes the claim back in place. */
bool head_retract(char *head, const struct line_owner *owner);
/* Whether this is the first `process` line of a process other than `owner`. */
bool head_starts_other_process(const char *head, const struct line_owner *owner);
/* The pid of a `process` or `exit` line, and whether the process lives on after it. Or else 0. */
pid_t head_turning_point(const char *head, bool *goes_on);

/* The rest take text that need not end in NUL. */

/* LINE_UNKNOWN also if another program has rewritten the line, which must then be parsed. */
enum line_type head_type(const char *line, size_t length);
/* 0 if the head does not tell. */
pid_t head_pid(const char *line, size_t length);

struct run_mark {
    const char *run;
    const char *host;
    int64_t origin_unix_ns;
};

/* True only for a `process` line in our format that has just these values. */
bool head_is_of_run(const char *line, size_t length, const struct run_mark *mark);
/* Where the last line starts in text that begins with a torn one, or `length` if none does. */
size_t head_find_last(const char *text, size_t length);

#endif
