/* Inside libc these call each other directly, so each needs a hook of its own. */
#include <alloca.h>
#include <stdarg.h>
#include <stdbool.h>
#include <unistd.h>

#include "preload/guard/real.h"
#include "preload/lifecycle/execs.h"

HOOK(int, execve, const char *path, char *const *arguments, char *const *environment)
{
    return execs_run(&(struct exec_call){EXEC_PATH, -1, path, arguments, environment, 0});
}

HOOK(int, execv, const char *path, char *const *arguments)
{
    return execs_run(&(struct exec_call){EXEC_PATH, -1, path, arguments, environ, 0});
}

HOOK(int, execvpe, const char *file, char *const *arguments, char *const *environment)
{
    return execs_run(&(struct exec_call){EXEC_SEARCH, -1, file, arguments, environment, 0});
}

HOOK(int, execvp, const char *file, char *const *arguments)
{
    return execs_run(&(struct exec_call){EXEC_SEARCH, -1, file, arguments, environ, 0});
}

HOOK(int, fexecve, int fd, char *const *arguments, char *const *environment)
{
    return execs_run(&(struct exec_call){EXEC_DESCRIPTOR, fd, NULL, arguments, environment, 0});
}

HOOK(int, execveat, int fd, const char *path, char *const *arguments, char *const *environment,
     int flags)
{
    return execs_run(&(struct exec_call){EXEC_AT, fd, path, arguments, environment, flags});
}

static int run_listed(struct exec_call call, char *first, va_list rest, bool environment_follows)
{
    va_list counting;
    size_t count = 1;
    va_copy(counting, rest);
    while (va_arg(counting, char *))
        count++;
    va_end(counting);

    char **arguments = alloca((count + 1) * sizeof(*arguments));
    arguments[0] = first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    call.arguments = arguments;
    call.environment = environment_follows ? va_arg(rest, char *const *) : environ;
    return execs_run(&call);
}

#define LISTED_HOOK(name, exec_kind, environment_follows)                                     \
    HOOK(int, name, const char *path, char *first, ...)                                       \
    {                                                                                         \
        va_list rest;                                                                         \
        va_start(rest, first);                                                                \
        int result = run_listed((struct exec_call){exec_kind, -1, .path = path}, first, rest, \
                                environment_follows);                                         \
        va_end(rest);                                                                         \
        return result;                                                                        \
    }

LISTED_HOOK(execl, EXEC_PATH, false)
LISTED_HOOK(execle, EXEC_PATH, true)
LISTED_HOOK(execlp, EXEC_SEARCH, false)

REAL_FUNCTION(system);
REAL_FUNCTION(popen);

HOOK(int, system, const char *command)
{
    execs_prepare_shell();
    return NEXT(system)(command);
}

HOOK(void *, popen, const char *command, const char *mode)
{
    execs_prepare_shell();
    return NEXT(popen)(command, mode);
}

#define SPAWN_HOOK(name, kind)                                                                  \
    HOOK(int, name, pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,    \
         const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment) \
    {                                                                                           \
        struct exec_call call = {kind, -1, file, arguments, environment, 0};                    \
        return execs_spawn(&call, pid, actions, attributes);                                    \
    }

SPAWN_HOOK(posix_spawn, EXEC_PATH)
SPAWN_HOOK(posix_spawnp, EXEC_SEARCH)
