#include "preload/lifecycle/execs.h"

#include <alloca.h>
#include <errno.h>
#include <paths.h>
#include <signal.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/environment.h"
#include "base/system.h"
#include "preload/guard/real.h"
#include "preload/guard/state_lock.h"
#include "preload/lifecycle/ending.h"
#include "preload/lifecycle/features.h"
#include "preload/lifecycle/handover.h"
#include "preload/lifecycle/sandbox.h"
#include "preload/lifecycle/watcher_link.h"
#include "preload/state/lost_programs.h"
#include "preload/state/process.h"

REAL_FUNCTION(execve);
REAL_FUNCTION(execvpe);
REAL_FUNCTION(fexecve);
REAL_FUNCTION(posix_spawn);
REAL_FUNCTION(posix_spawnp);

#define PRELOAD_VARIABLE "LD_PRELOAD"

/* A program that passes on LD_PRELOAD but drops the rest would otherwise start a second run. */
static bool has_dropped_the_run(char *const *environment)
{
    return run.plan_entry && !environment_get(environment, RUN_VARIABLE) &&
           !environment_get(environment, "THREADSTAT_RUN_ID");
}

static size_t entries_size(char *const *environment)
{
    enum { MOST_ADDED = 3 };
    return (environment_count(environment) + MOST_ADDED + 1) * sizeof(*environment);
}

static size_t preload_entry_size(char *const *environment)
{
    const char *preloads = environment_get(environment, PRELOAD_VARIABLE);
    return sizeof(PRELOAD_VARIABLE "=") + (preloads ? strlen(preloads) : 0);
}

/* Room for a changed environment. In a child of vfork, other memory would leak into the parent. */
#define ENVIRONMENT_ON_STACK(given) alloca(entries_size(given) + preload_entry_size(given))

static void copy_except(char **entries, char *const *given, const char *name)
{
    for (; *given; given++) {
        if (!environment_entry_value(*given, name))
            *entries++ = *given;
    }
    *entries = NULL;
}

/* Writes LD_PRELOAD without the shim. Returns whether any library is left in it. */
static bool write_other_preloads(char *room, char *const *given)
{
    struct text entry = text_in(room, preload_entry_size(given));
    text_add(&entry, PRELOAD_VARIABLE "=");
    next_program_add_other_preloads(&entry, environment_get(given, PRELOAD_VARIABLE));
    return entry.length > strlen(PRELOAD_VARIABLE "=");
}

static void copy_without_shim(char **entries, char *const *given)
{
    char *entry = (char *)entries + entries_size(given);
    if (write_other_preloads(entry, given))
        *entries++ = entry;
    copy_except(entries, given, PRELOAD_VARIABLE);
}

static void copy_with_run(char **entries, char *const *given, char *handover)
{
    if (handover)
        *entries++ = handover;
    if (has_dropped_the_run(given)) {
        *entries++ = run.run_entry;
        *entries++ = run.plan_entry;
    }
    copy_except(entries, given, PROCESS_VARIABLE);
}

/* Returns `given` itself if `room` is NULL. */
static char *const *environment_for(const struct next_program *next, char *const *given,
                                    char **room, char *handover)
{
    if (!room)
        return given;
    if (next->shim == SHIM_REMOVED)
        copy_without_shim(room, given);
    else
        copy_with_run(room, given, handover);
    return room;
}

/* The watcher counts the program's descendants too, so the shim must not. */
static void leave_to_watcher(struct next_program *next)
{
    if (next->shim != SHIM_ABSENT)
        next->shim = SHIM_REMOVED;
}

/* Returns `given`, which may be NULL, or else `room` with the mask that the features ask for. */
static const posix_spawnattr_t *attributes_for(const struct next_program *next,
                                               const posix_spawnattr_t *given,
                                               posix_spawnattr_t *room)
{
    if (process.sandboxed)
        return given;
    if (given)
        *room = *given;
    else
        posix_spawnattr_init(room);
    short flags = 0;
    sigset_t mask;
    uint64_t bits = 0;
    posix_spawnattr_getflags(room, &flags);
    posix_spawnattr_getsigmask(room, &mask);
    memcpy(&bits, &mask, sizeof(bits));
    bool keeps_shim = next->shim == SHIM_KEPT;
    /* A mask that the program names has nothing of ours in it, and an inherited one has. */
    if (keeps_shim != (bool)(flags & POSIX_SPAWN_SETSIGMASK))
        return given;
    if (!keeps_shim)
        bits = signal_mask_change(SIG_BLOCK, 0);
    uint64_t wanted = bits;
    features_prepare_exec(keeps_shim, &wanted);
    if (wanted == bits)
        return given;
    memcpy(&mask, &wanted, sizeof(wanted));
    posix_spawnattr_setsigmask(room, &mask);
    posix_spawnattr_setflags(room, (short)(flags | POSIX_SPAWN_SETSIGMASK));
    return room;
}

int execs_spawn(const struct exec_call *call, pid_t *pid, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes)
{
    struct next_program next = next_program_inspect(call);
    bool watched = next.loss && !next.cannot_run && watcher_link_is_possible();
    if (watched)
        leave_to_watcher(&next);
    char *const *given = call->environment;
    /* The caller's stack may be small, so the environment is copied only if it has to be. */
    bool changes =
        next.shim == SHIM_REMOVED || (next.shim == SHIM_KEPT && has_dropped_the_run(given));
    char **room = changes ? ENVIRONMENT_ON_STACK(given) : NULL;
    posix_spawnattr_t changed;
    attributes = attributes_for(&next, attributes, &changed);
    pid_t child = 0;
    pid = pid ? pid : &child;
    int error = (call->kind == EXEC_SEARCH ? REAL(posix_spawnp) : REAL(posix_spawn))(
        pid, call->path, actions, attributes, call->arguments,
        environment_for(&next, given, room, sandbox_handover()));
    if (!error && next.loss && !(watched && watcher_link_spawned(*pid)))
        lost_program_note(*pid, next_program_name(call), next.loss, next.shim != SHIM_KEPT);
    return error;
}

/* Other threads may be reading the environment, so only one pointer in it changes. */
static void remove_shim_for_good(void)
{
    char *entry = pages_map(preload_entry_size(environ));
    if (!entry)
        return;
    write_other_preloads(entry, environ);
    for (char **place = environ; *place; place++) {
        if (environment_entry_value(*place, PRELOAD_VARIABLE))
            *place = entry;
    }
}

void execs_prepare_shell(void)
{
    struct next_program next =
        next_program_inspect(&(struct exec_call){EXEC_PATH, -1, _PATH_BSHELL, NULL, environ, 0});
    if (next.cannot_run)
        return;
    if (next.shim == SHIM_REMOVED)
        remove_shim_for_good();
    /* A watcher finds the shell by itself. Its pid is not known here. */
    if (next.loss && !watcher_link_is_possible())
        lost_program_note(0, _PATH_BSHELL, next.loss, next.shim != SHIM_KEPT);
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

/*
 * `handover` is NULL if this process has no lines in the record. The next program inherits `mask`,
 * as changed by the features, and that is still set if the exec fails.
 */
static void start_next(const struct exec_call *call, struct next_program next, char *handover,
                       uint64_t mask)
{
    bool is_lost = next.loss && !next.cannot_run;
    int watcher = is_lost ? watcher_link_begin(handover != NULL) : -1;
    if (watcher >= 0)
        leave_to_watcher(&next);
    else if (is_lost)
        lost_program_note((pid_t)SYSTEM_CALL(SYS_getpid), next_program_name(call), next.loss,
                          next.shim != SHIM_KEPT);

    char *const *given = call->environment;
    char **room = next.shim == SHIM_ABSENT ? NULL : ENVIRONMENT_ON_STACK(given);
    features_prepare_exec(next.shim == SHIM_KEPT, &mask);
    signal_mask_set(mask);
    call_libc(call, environment_for(&next, given, room, handover));
    if (watcher >= 0)
        watcher_link_cancel(watcher);
}

/* Ends this program's record, and takes that back if the exec fails. */
static void end_and_start_next(const struct exec_call *call, struct next_program next)
{
    struct lock_scope scope;
    char handover[384];
    struct text text = TEXT_IN(handover);
    features_end_process();
    ending_attempt((struct ending){.kind = ENDING_EXEC, .continues = next.shim == SHIM_KEPT},
                   &scope);
    handover_add_entry(&text);
    start_next(call, next, handover, scope.signal_mask);
    scope.saved_errno = errno;
    signal_mask_block();
    ending_retract(&scope);
    features_resume_process();
}

int execs_run(const struct exec_call *call)
{
    struct next_program next = next_program_inspect(call);
    if (process.sandboxed) {
        char *const *given = call->environment;
        char **room = next.shim == SHIM_KEPT ? ENVIRONMENT_ON_STACK(given) : NULL;
        call_libc(call, environment_for(&next, given, room, sandbox_handover()));
    } else if (!next.cannot_run && process_is_running()) {
        end_and_start_next(call, next);
    } else {
        ending_yield_if_ended();
        /* Shells try each directory of PATH in turn, so what must fail ends no record. */
        uint64_t mask = signal_mask_change(SIG_BLOCK, 0);
        start_next(call, next, NULL, mask);
        signal_mask_set(mask);
    }
    return -1;
}
