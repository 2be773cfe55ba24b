/* Following the program through exec. Async-signal-safe, and safe in a child of vfork. */
#ifndef THREADSTAT_EXECS_H
#define THREADSTAT_EXECS_H

struct exec_call {
    enum { EXEC_PATH, EXEC_SEARCH, EXEC_DESCRIPTOR, EXEC_AT } kind;
    int fd;
    const char *path;
    char *const *arguments;
    char *const *environment;
    int flags;
};

/* Returns only on failure, with errno set, and with counting going on as if nothing had happened.
 */
int execs_run(const struct exec_call *call);

#endif
