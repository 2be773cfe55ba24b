/* Following the program through exec. Async-signal-safe, and safe in a child of vfork. */
#ifndef THREADSTAT_EXECS_H
#define THREADSTAT_EXECS_H

#include <spawn.h>

struct exec_call {
    enum { EXEC_PATH, EXEC_SEARCH, EXEC_DESCRIPTOR, EXEC_AT } kind;
    int fd;
    const char *path;
    char *const *arguments;
    char *const *environment;
    int flags;
};

/* Returns only on failure, with errno set, and with counting going on as before. */
int execs_run(const struct exec_call *call);

/* Calls posix_spawn or posix_spawnp so that a child which keeps the shim joins this run. */
typedef int spawner(pid_t *pid, const char *file, const void *actions,
                    const posix_spawnattr_t *attributes, char *const *arguments,
                    char *const *environment);
int execs_spawn(spawner *spawn, pid_t *pid, const char *file, const void *actions,
                const posix_spawnattr_t *attributes, char *const *arguments,
                char *const *environment);

#endif
