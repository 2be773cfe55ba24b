/* The run: what the first process decides, and its descendants learn from the environment. */
#ifndef THREADSTAT_RUN_H
#define THREADSTAT_RUN_H

#include "config/launcher.h"
#include "counters/plan.h"
#include "record/file.h"

#define RUN_VARIABLE "THREADSTAT_RUN"
#define PLAN_VARIABLE "THREADSTAT_PLAN"
#define PROCESS_VARIABLE "THREADSTAT_PROCESS"
/* Its value for a program that inherits a seccomp filter which forbids our system calls. */
#define SANDBOXED_HANDOVER "sandboxed"

struct run {
    const char *id;
    const char *host;
    uint64_t origin_ns; /* on the monotonic clock */
    uint64_t origin_unix_ns;
    const char *directory;    /* NULL if nothing is kept */
    bool started_by_command;  /* `threadstat run` then does the talking */
    struct settings settings; /* `summary` is a keyword or an absolute path */
    struct plan plan;
    /* `NAME=value` for the environment. */
    char *run_entry;
    char *plan_entry;
};

extern struct run run;
/* For what lives as long as the program. Used only while it starts. */
extern struct arena run_memory;

#endif
