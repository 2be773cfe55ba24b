#include "preload/lifecycle/execs.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/system.h"
#include "preload/guard/real.h"
#include "preload/guard/state_lock.h"
#include "preload/lifecycle/ending.h"
#include "preload/lifecycle/features.h"
#include "preload/lifecycle/handover.h"
#include "preload/lifecycle/sandbox.h"
#include "preload/state/process.h"

REAL_FUNCTION(execve);
REAL_FUNCTION(execvpe);
REAL_FUNCTION(fexecve);

static bool keeps_the_shim(char *const *environment)
{
    const char *preload = environment_get(environment, "LD_PRELOAD");
    return preload && strstr(preload, "threadstat");
}

static void call_libc(const struct exec_call *call, char *const *environment)
{
    switch (call->kind) {
    case EXEC_PATH:
        REAL(execve)(call->path, call->arguments, environment);
        break;
    case EXEC_SEARCH:
        REAL(execvpe)(call->path, call->arguments, environment);
        break;
    case EXEC_DESCRIPTOR:
        REAL(fexecve)(call->fd, call->arguments, environment);
        break;
    default: /* libc has execveat only since 2.34 */
        errno = (int)-SYSTEM_CALL(SYS_execveat, call->fd, call->path, call->arguments, environment,
                                  call->flags);
    }
}

/* `entries` is the environment for a program that keeps the shim, or else NULL. */
static int call_real(const struct exec_call *call, char *const *entries)
{
    /* In a sandbox, even asking for the mask could kill. */
    if (process.sandboxed) {
        call_libc(call, entries ? entries : call->environment);
        return -1;
    }
    uint64_t own_mask = signal_mask_change(SIG_BLOCK, 0);
    uint64_t next_mask = own_mask;
    features_prepare_exec(entries, &next_mask);
    if (next_mask != own_mask)
        signal_mask_set(next_mask);
    call_libc(call, entries ? entries : call->environment);
    if (next_mask != own_mask)
        signal_mask_set(own_mask);
    return -1;
}

static bool is_absent(const char *path)
{
    return SYSTEM_CALL(SYS_faccessat, AT_FDCWD, path, F_OK) == -ENOENT;
}

static bool is_absent_from_path(const char *file)
{
    const char *rest = environment_get(environ, "PATH");
    for (rest = rest ? rest : "/bin:/usr/bin";; rest++) {
        char path[512];
        struct text text = TEXT_IN(path);
        size_t length = strcspn(rest, ":");
        text_add_bytes(&text, rest, length);
        TEXT_ADD(&text, length ? "/" : "", file);
        if (text.overflowed || !is_absent(path))
            return false;
        if (!*(rest += length))
            return true;
    }
}

/* Shells and runtimes try each directory of PATH in turn, and a table cannot be retracted. */
static bool is_sure_to_fail(const struct exec_call *call)
{
    if (call->kind == EXEC_SEARCH && !strchr(call->path, '/'))
        return is_absent_from_path(call->path);
    return (call->kind == EXEC_PATH || call->kind == EXEC_SEARCH) && is_absent(call->path);
}

static size_t size_with_additions(char *const *environment)
{
    enum { MOST_ADDED = 3 };
    return (environment_count(environment) + MOST_ADDED + 1) * sizeof(*environment);
}

/* A program that passes on LD_PRELOAD but drops the rest would otherwise start a second run. */
static bool has_dropped_the_run(char *const *environment)
{
    return run.plan_entry && !environment_get(environment, RUN_VARIABLE) &&
           !environment_get(environment, "THREADSTAT_RUN_ID");
}

static void fill_environment(char **entries, char *const *given, char *handover)
{
    if (handover)
        *entries++ = handover;
    if (has_dropped_the_run(given)) {
        *entries++ = run.run_entry;
        *entries++ = run.plan_entry;
    }
    for (; *given; given++) {
        if (!environment_entry_value(*given, PROCESS_VARIABLE))
            *entries++ = *given;
    }
    *entries = NULL;
}

int execs_spawn(spawner *spawn, pid_t *pid, const char *file, const void *actions,
                const posix_spawnattr_t *attributes, char *const *arguments,
                char *const *environment)
{
    if (!keeps_the_shim(environment))
        return spawn(pid, file, actions, attributes, arguments, environment);
    /* The caller's stack may be small, so the environment is copied only if it has to be. */
    if (has_dropped_the_run(environment)) {
        char **entries = alloca(size_with_additions(environment));
        fill_environment(entries, environment, sandbox_handover());
        environment = entries;
    }
    posix_spawnattr_t changed;
    if (attributes) {
        sigset_t mask;
        changed = *attributes;
        posix_spawnattr_getsigmask(&changed, &mask);
        uint64_t bits = 0;
        memcpy(&bits, &mask, sizeof(bits));
        features_prepare_exec(true, &bits);
        memcpy(&mask, &bits, sizeof(bits));
        posix_spawnattr_setsigmask(&changed, &mask);
        attributes = &changed;
    }
    return spawn(pid, file, actions, attributes, arguments, environment);
}

int execs_run(const struct exec_call *call)
{
    char *const *environment = call->environment;
    bool continues = keeps_the_shim(environment);
    /* On the stack: in a child of vfork, any other memory would leak into the parent. */
    char **entries = continues ? alloca(size_with_additions(environment)) : NULL;
    if (!process_is_running() || is_sure_to_fail(call)) {
        if (continues)
            fill_environment(entries, environment, sandbox_handover());
        return call_real(call, entries);
    }

    struct lock_scope scope;
    char handover[384];
    ending_attempt((struct ending){.kind = ENDING_EXEC, .continues = continues}, &scope);
    if (continues) {
        struct text text = TEXT_IN(handover);
        handover_add_entry(&text);
        fill_environment(entries, environment, handover);
    }
    /* The next program inherits the mask. */
    signal_mask_set(scope.signal_mask);
    call_real(call, entries);
    scope.saved_errno = errno;
    scope.signal_mask = signal_mask_block();
    ending_retract(&scope);
    return -1;
}
