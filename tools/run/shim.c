#include "tools/run/shim.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/run/directory.h"
#include "tools/util/cli.h"

#define SHIM_NAME "libthreadstat.so"
/* The loader splits LD_PRELOAD at the first two, and expands the third. */
#define NOT_PRELOADABLE " :$"

void must_set_variable(const char *name, const char *value)
{
    if (setenv(name, value, 1) != 0)
        exit(cli_error("out of memory"));
}

/* The shim that was installed with this command, or NULL after a message. Free the result. */
static char *shim_find(void)
{
    char command[PATH_MAX] = "";
    if (readlink("/proc/self/exe", command, sizeof(command) - 1) < 0) {
        cli_warn("cannot find the shim without /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    *strrchr(command, '/') = '\0';
    char *expected = must_format("%s/" THREADSTAT_LIBDIR_FROM_BINDIR, command);
    char *directory = realpath(expected, NULL);
    char *shim = must_format("%s/" SHIM_NAME, directory ? directory : expected);
    if (access(shim, R_OK) != 0) {
        cli_warn("cannot use the shim %s: %s; keep it beside the command, as it was installed",
                 shim, strerror(errno));
        free(shim);
        shim = NULL;
    }
    free(directory);
    free(expected);
    return shim;
}

/*
 * A name for the shim that LD_PRELOAD can hold. The link stays: a daemon may go on using it, and
 * another user could put a library in the place of one that we had removed.
 */
static char *make_alias(const char *shim)
{
    const char *parent = directory_for_temporaries();
    char *links = must_format("%s/threadstat-%u",
                              strpbrk(parent, NOT_PRELOADABLE) ? "/tmp" : parent, geteuid());
    char *target = must_exist(strndup(shim, (size_t)(strrchr(shim, '/') - shim)));
    struct stat wanted;
    char *alias = NULL;
    bool usable = stat(target, &wanted) == 0 && directory_claim(links, 0755) == 0;
    for (int number = 1; usable && !alias; number++) {
        char *link = must_format("%s/%" PRIuMAX "-%d", links, (uintmax_t)wanted.st_ino, number);
        struct stat found;
        usable = symlink(target, link) == 0 || errno == EEXIST;
        if (usable && stat(link, &found) == 0 && found.st_dev == wanted.st_dev &&
            found.st_ino == wanted.st_ino)
            alias = must_format("%s/" SHIM_NAME, link);
        else if (usable && errno != EEXIST && errno != ENOENT)
            usable = false;
        free(link);
    }
    if (!alias)
        cli_warn("LD_PRELOAD cannot hold the path %s, and no link to it can be made in %s: %s",
                 shim, links, strerror(errno));
    free(target);
    free(links);
    return alias;
}

/* Ours goes last, since sanitizers and allocators may insist on being first. */
static void set_preload(const char *shim)
{
    const char *old = getenv("LD_PRELOAD");
    char *entries = must_copy(old ? old : "");
    char *list = must_copy("");
    char *state = NULL;
    for (char *entry = strtok_r(entries, " :", &state); entry;
         entry = strtok_r(NULL, " :", &state)) {
        if (strncmp(basename(entry), SHIM_NAME, strlen(SHIM_NAME)) == 0)
            continue;
        char *longer = must_format("%s:%s", list, entry);
        free(list);
        list = longer;
    }
    char *value = must_format("%s%s%s", list, shim ? ":" : "", shim ? shim : "");
    if (value[0])
        must_set_variable("LD_PRELOAD", value + 1);
    else
        unsetenv("LD_PRELOAD");
    free(value);
    free(list);
    free(entries);
}

/* AddressSanitizer otherwise ends any program of the tree that has it as a shared library. */
static void calm_sanitizer(void)
{
    static const char option[] = "verify_asan_link_order=0";
    const char *old = getenv("ASAN_OPTIONS");
    if (old && strstr(old, option))
        return;
    char *options = must_format("%s%s%s", option, old ? ":" : "", old ? old : "");
    must_set_variable("ASAN_OPTIONS", options);
    free(options);
}

bool shim_prepare_environment(bool preload)
{
    unsetenv("THREADSTAT_RUN");
    unsetenv("THREADSTAT_PLAN");
    unsetenv("THREADSTAT_PROCESS");
    if (!preload) {
        set_preload(NULL);
        return true;
    }
    char *shim = shim_find();
    if (shim && strpbrk(shim, NOT_PRELOADABLE)) {
        char *alias = make_alias(shim);
        free(shim);
        shim = alias;
    }
    if (!shim)
        return false;
    set_preload(shim);
    calm_sanitizer();
    free(shim);
    return true;
}
