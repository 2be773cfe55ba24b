#include "preload/lifecycle/next_program.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/executable.h"
#include "base/system.h"
#include "preload/guard/numbers.h"
#include "preload/guard/real.h"
#include "preload/guard/state_lock.h"
#include "preload/state/process.h"

#define PRELOAD_SEPARATORS " :"

/* The caller's stack may be small. A program at a longer path is taken for an ordinary one. */
enum { PATH_SIZE = 512 };

/* Copies the next library of LD_PRELOAD, and steps over it. Returns its length, or 0 at the end. */
static size_t next_library(const char **preloads, char library[PATH_SIZE])
{
    *preloads += strspn(*preloads, PRELOAD_SEPARATORS);
    size_t length = strcspn(*preloads, PRELOAD_SEPARATORS);
    struct text text = text_in(library, PATH_SIZE);
    text_add_bytes(&text, *preloads, length);
    *preloads += length;
    return length;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first = {0};
    struct stat second = {0};
    return SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, a, &first, 0) == 0 &&
           SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, b, &second, 0) == 0 &&
           first.st_ino == second.st_ino && first.st_dev == second.st_dev;
}

/* The loader may have searched for the name that we were loaded by, or expanded `$LIB` in it. */
static bool is_the_shim(const char *library)
{
    const char *own = real_own_path();
    return strcmp(path_last_part(library), path_last_part(own)) == 0 ||
           (!process.sandboxed && is_same_file(library, own));
}

static bool find_shim(const char *preloads, char library[PATH_SIZE])
{
    while (preloads && next_library(&preloads, library)) {
        if (is_the_shim(library))
            return true;
    }
    return false;
}

void next_program_add_other_preloads(struct text *text, const char *preloads)
{
    char library[PATH_SIZE];
    const char *separator = "";
    for (size_t length; (length = next_library(&preloads, library));) {
        if (is_the_shim(library))
            continue;
        text_add(text, separator);
        text_add_bytes(text, preloads - length, length);
        separator = ":";
    }
}

/* After a change of user, of root or of directory, it may not be. */
static bool is_within_reach(const char *library)
{
    bool is_literal = strchr(library, '/') && !strchr(library, '$');
    long result =
        SYSTEM_CALL(SYS_faccessat, AT_FDCWD, is_literal ? library : real_own_path(), R_OK);
    return result != -ENOENT && result != -EACCES;
}

/* Returns 0 or -errno, as `executable_search` does. */
static int find_file(const struct exec_call *call, char path[PATH_SIZE])
{
    if (call->kind == EXEC_SEARCH && !strchr(call->path, '/'))
        return executable_search(path, PATH_SIZE, call->path, environment_get(environ, "PATH"));
    const char *rest = call->path ? call->path : "";
    struct text text = text_in(path, PATH_SIZE);
    if (call->fd >= 0 && rest[0] != '/') {
        text_add(&text, "/proc/self/fd/");
        text_add_signed(&text, call->fd);
        text_add(&text, rest[0] ? "/" : "");
    }
    text_add(&text, rest);
    return text.overflowed ? -ENAMETOOLONG : 0;
}

static enum executable_kind inspect_file(const struct exec_call *call, char path[PATH_SIZE])
{
    int error = find_file(call, path);
    if (error)
        return error == -ENOENT ? EXECUTABLE_ABSENT : EXECUTABLE_ORDINARY;
    /* A child of vfork has descriptors of its own, and must not take the lock. */
    bool borrows = process_is_running();
    struct lock_scope scope;
    if (borrows) {
        state_lock_shared(&scope);
        descriptors_borrow_begin();
    }
    struct executable executable;
    executable_inspect(&executable, path);
    if (borrows) {
        descriptors_borrow_end();
        state_unlock(&scope);
    }
    /* The exec needs no /proc, and a search goes on past a script that lacks its interpreter. */
    bool may_still_run = call->fd >= 0 || (call->kind == EXEC_SEARCH && executable.interpreter[0]);
    return executable.kind == EXECUTABLE_ABSENT && may_still_run ? EXECUTABLE_ORDINARY
                                                                 : executable.kind;
}

static bool is_privileged(enum executable_kind kind)
{
    return kind == EXECUTABLE_SETUID || kind == EXECUTABLE_SETGID ||
           kind == EXECUTABLE_WITH_CAPABILITIES;
}

struct next_program next_program_inspect(const struct exec_call *call)
{
    const char *preloads = environment_get(call->environment, "LD_PRELOAD");
    char path[PATH_SIZE];
    if (process.sandboxed)
        return (struct next_program){.shim = find_shim(preloads, path) ? SHIM_KEPT : SHIM_ABSENT};

    enum executable_kind kind = inspect_file(call, path);
    struct next_program next = {.cannot_run = kind == EXECUTABLE_ABSENT};
    if (!find_shim(preloads, path)) {
        next.loss = "was started without the shim in LD_PRELOAD";
        return next;
    }
    bool within_reach = next.cannot_run || is_within_reach(path);
    if (executable_refuses_shim(kind) || !within_reach)
        next.shim = SHIM_REMOVED;
    else
        next.shim = is_privileged(kind) ? SHIM_DROPPED : SHIM_KEPT;
    if (next.cannot_run)
        return next;
    if (kind != EXECUTABLE_ORDINARY)
        next.loss = executable_describe(kind);
    else if (record_file_is_out_of_reach(&process.record))
        next.loss = "runs as a user, or under a root, that cannot reach the record";
    else if (!within_reach)
        next.loss = "cannot reach the shim's file";
    return next;
}

const char *next_program_name(const struct exec_call *call)
{
    if (call->path && call->path[0])
        return call->path;
    return call->arguments && call->arguments[0] ? call->arguments[0] : "";
}
