/* Following the program through exec. Async-signal-safe, and safe in a child of vfork. */
#ifndef THREADSTAT_EXECS_H
#define THREADSTAT_EXECS_H

#include <spawn.h>

#include "preload/lifecycle/next_program.h"

/* Returns only on failure, with errno set, and with counting going on as before. */
int execs_run(const struct exec_call *call);

/* Calls posix_spawn, or posix_spawnp for EXEC_SEARCH. A child that keeps the shim joins the run. */
int execs_spawn(const struct exec_call *call, pid_t *pid, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes);

/* Before system and popen, which start a shell with `environ` and pass no hook. Not for handlers.
 */
void execs_prepare_shell(void);

#endif
