/* The `profile` line: where one thread's samples fell. A thread's lines add up. */
#ifndef THREADSTAT_RECORD_PROFILE_H
#define THREADSTAT_RECORD_PROFILE_H

#include <sys/types.h>

#include "base/text.h"

#define FIELD_PROFILE_EVENT "event"
#define FIELD_PROFILE_LOST "lost"
#define FIELD_PROFILE_USER_ONLY "user_only"
#define FIELD_PROFILE_FUNCTIONS "functions"
#define FIELD_PROFILE_LIBRARY "library"
#define FIELD_PROFILE_SAMPLES "samples"
#define FIELD_PROFILE_COUNT "count"

struct profile_function {
    const char *name; /* NULL if the address has no symbol */
    const char *library;
    uint64_t samples;
    uint64_t count; /* of the event, which those samples stand for */
};

struct profile_line {
    const char *run;
    const char *host;
    pid_t pid;
    pid_t tid;
    uint64_t unix_ns; /* of the thread's first sample, which tells a reused tid apart */
    const char *event;
    uint64_t lost;
    bool user_only; /* the kernel's part of the thread's count could not be sampled */
    const struct profile_function *functions;
    size_t function_count;
};

void encode_profile(struct text *text, const struct profile_line *line);

#endif
