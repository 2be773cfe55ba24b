#include "tools/run/program.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/util/cli.h"

/* Returns 0 or an errno. */
static int check_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOTDIR ? ENOENT : errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return access(path, X_OK) == 0 ? 0 : errno;
}

int program_explain_failure(const char *name, int error)
{
    if (error != ENOENT)
        cli_warn("cannot run %s: %s", name, strerror(error));
    else if (check_executable(name) != 0 && strpbrk(name, " ="))
        cli_warn("%s: command not found; if it is shell syntax, use sh -c '...'", name);
    else if (check_executable(name) != 0)
        cli_warn("%s: command not found", name);
    else if (strchr(name, '/'))
        cli_warn("cannot run %s: its interpreter or loader does not exist", name);
    else
        cli_warn("%s: command not found; did you mean ./%s?", name, name);
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

static const char *why_unmeasured(enum executable_kind kind)
{
    if (kind == EXECUTABLE_GO)
        return "Go starts threads and exits without the C library, so the shim misses most";
    if (kind == EXECUTABLE_STATIC || kind == EXECUTABLE_STATIC_GO)
        return "no library can be preloaded into it";
    if (executable_refuses_shim(kind))
        return "the shim cannot be loaded into it, and its children go unmeasured too";
    return "the loader ignores LD_PRELOAD for it, and for its children";
}

int program_find(struct program *program, const char *name)
{
    *program = (struct program){0};
    char found[PATH_MAX];
    bool is_path = strchr(name, '/');
    int error = is_path ? check_executable(name)
                        : -executable_search(found, sizeof(found), name, getenv("PATH"));
    if (error)
        return program_explain_failure(name, error);
    program->path = must_copy(is_path ? name : found);

    struct executable executable;
    executable_inspect(&executable, program->path);
    program->kind = executable.kind;
    if (executable.kind > EXECUTABLE_ORDINARY)
        program->unmeasured = must_format(
            "the threads of %s, which %s: %s.",
            basename(executable.interpreter[0] ? executable.interpreter : program->path),
            executable_describe(executable.kind), why_unmeasured(executable.kind));
    return 0;
}

void program_release(struct program *program)
{
    free(program->path);
    free(program->unmeasured);
}
