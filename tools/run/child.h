/* A child process that gets our signals, and whose end becomes ours. */
#ifndef THREADSTAT_RUN_CHILD_H
#define THREADSTAT_RUN_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#define CHILD_WAIT_FOREVER UINT64_MAX

struct child {
    pid_t pid;
    uint64_t origin_unix_ns;
    uint64_t start_ns;
    /* Once it has ended. */
    int wait_status;
    uint64_t wall_ns;
    struct rusage usage;
};

/* Blocks the signals that are passed on. A child starts with the mask and actions from before. */
void signals_hold(void);
/* With no child running, sleeps until the time is up or a signal comes. */
void signals_sleep(uint64_t duration_ns);
/* The last signal that asked us to end, such as SIGINT, or 0. */
int signals_request_to_end(void);

/* Runs in the child before its exec, with our memory and descriptors, while we are suspended. */
struct child_hook {
    void (*run)(void *context, uint64_t start_ns); /* or NULL */
    void *context;
};

/* Call signals_hold first. Returns 0, or the errno of fork or exec. */
int child_start(struct child *child, const char *path, char **arguments, struct child_hook hook);
/* Passes signals on while it waits. Returns whether the child has ended. */
bool child_wait(struct child *child, uint64_t timeout_ns);
/* Until this, a child that has ended stays in /proc. */
void child_reap(const struct child *child);

/* Dies of the signal in a status from wait, or else returns its exit status. */
int child_imitate(int wait_status);

#endif
