#include "tools/watcher/quota.h"

#include <stdlib.h>

#include "base/keeper.h"
#include "counters/proc.h"
#include "tools/util/cli.h"

struct quota_level {
    char *path; /* of its cpu.stat */
    uint64_t start_ns;
};

/* The two versions of cgroups have a name and a unit each. */
static bool read_throttled(const char *path, uint64_t *throttled_ns)
{
    char stat[1024];
    if (read_small_file(path, stat, sizeof(stat)) <= 0)
        return false;
    if (!proc_status_number(stat, "\nthrottled_usec", throttled_ns))
        return proc_status_number(stat, "\nthrottled_time", throttled_ns);
    *throttled_ns *= NS_PER_US;
    return true;
}

/* A container may see its own cgroup at the top, and none of the path that leads to it. */
static void add_levels(struct quota *quota, const char *top, char *cgroup)
{
    if (strcmp(cgroup, "/") == 0)
        *cgroup = '\0';
    for (;;) {
        struct quota_level level = {must_format("%s%s/cpu.stat", top, cgroup), 0};
        if (read_throttled(level.path, &level.start_ns))
            *APPEND(quota->levels, quota->level_count) = level;
        else
            free(level.path);
        char *slash = strrchr(cgroup, '/');
        if (!slash)
            return;
        *slash = '\0';
    }
}

static bool lists_cpu(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));) {
        if (strcmp(name, "cpu") == 0)
            return true;
    }
    return false;
}

void quota_start(struct quota *quota, pid_t pid)
{
    char content[8192];
    struct proc_task task = {.pid = pid, .tid = PROC_MAIN_THREAD};
    if (proc_read(&task, "cgroup", content, sizeof(content)) <= 0)
        return;
    /* Each line has a number, the controllers and the path. Version 2 lists no controllers. */
    char *rest = content;
    for (char *line; (line = strsep(&rest, "\n")) && !quota->level_count;) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && !*controllers)
            add_levels(quota, "/sys/fs/cgroup", line);
        else if (line && lists_cpu(controllers))
            add_levels(quota, "/sys/fs/cgroup/cpu", line);
    }
}

uint64_t quota_throttled_ns(const struct quota *quota)
{
    uint64_t most_ns = 0;
    for (size_t i = 0; i < quota->level_count; i++) {
        uint64_t now_ns = 0;
        if (read_throttled(quota->levels[i].path, &now_ns) &&
            now_ns > quota->levels[i].start_ns + most_ns)
            most_ns = now_ns - quota->levels[i].start_ns;
    }
    return most_ns;
}

void quota_release(struct quota *quota)
{
    for (size_t i = 0; i < quota->level_count; i++)
        free(quota->levels[i].path);
    free(quota->levels);
}
