/* Writing the lines of the record, whose format docs/record.md gives. Async-signal-safe. */
#ifndef THREADSTAT_RECORD_LINE_H
#define THREADSTAT_RECORD_LINE_H

#include "counters/reading.h"

/* The process that a line belongs to. */
struct line_owner {
    pid_t pid;
    uint64_t birth_ns; /* with the pid, makes the key */
};

void line_begin(struct text *line, const char *type, const struct line_owner *owner);
void line_end(struct text *line);

/* Each adds one field to the object that is open. */
void line_add_key(struct text *line, const char *key);
void line_add_number(struct text *line, const char *key, uint64_t number);
void line_add_string(struct text *line, const char *key, const char *string);
void line_add_flag(struct text *line, const char *key, bool flag);
/* `null` if negative. */
void line_add_optional(struct text *line, const char *key, int number);
/* The OS_ACCOUNTED columns. */
void line_add_usage(struct text *line, const char *key, const struct usage *usage);
/* `events` and `metrics`. */
void line_add_plan(struct text *line, const struct plan *plan, const struct settings *settings);

/* The values, one for each column, under `key`. */
void line_add_values(struct text *line, const char *key, const struct plan *plan,
                     const struct value *values);
/* The same under `counts`, with `estimated` and `missing` where they apply. */
void line_add_counts(struct text *line, const struct plan *plan, const struct value *values);

/* For a line of `owner` that claims an ending, takes the claim back in place. */
bool line_retract(char *head, const struct line_owner *owner);
/* Whether this is the first `process` line of a process other than `owner`. */
bool line_starts_other_process(const char *head, const struct line_owner *owner);
/* The pid of a `process` or `exit` line, and whether the process lives on after it. Or else 0. */
pid_t line_turning_point(const char *head, bool *goes_on);

#endif
