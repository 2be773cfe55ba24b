#include "tools/watcher/jit_map.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "counters/proc.h"
#include "tools/util/cli.h"

/* In a container, that is the last of its ids. */
static pid_t innermost_pid(const char *status, pid_t pid)
{
    const char *label = strstr(status, "\nNSpid:");
    const char *end = label ? strchrnul(label + 1, '\n') : NULL;
    const char *tab = label ? memrchr(label, '\t', (size_t)(end - label)) : NULL;
    return tab ? (pid_t)strtol(tab, NULL, 10) : pid;
}

void jit_map_locate(struct jit_map *map, pid_t pid, uint64_t start_unix_ns)
{
    char status[PROC_STATUS_SIZE] = "";
    uint64_t user = geteuid();
    if (proc_read(&(struct proc_task){.pid = pid, .tid = PROC_MAIN_THREAD}, "status", status,
                  sizeof(status)) > 0)
        proc_status_number(status, "\nUid:", &user);
    char *path = must_format("/proc/%d/root/tmp", pid);
    *map = (struct jit_map){.is_located = true,
                            .directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC),
                            .pid = innermost_pid(status, pid),
                            .user = (uid_t)user,
                            .start_unix_ns = start_unix_ns};
    free(path);
}

/* Anyone may write to /tmp, so the file must be a plain one of the process's own user. */
static bool is_of_the_process(const struct jit_map *map, const struct stat *status)
{
    /* A file's time is that of the last tick. */
    return S_ISREG(status->st_mode) && status->st_uid == map->user &&
           timespec_ns(&status->st_mtim) + 2 * clock_tick_ns() >= map->start_unix_ns;
}

struct function_table *jit_map_read(struct jit_map *map)
{
    char *name = must_format("%sperf-%d.map", map->directory < 0 ? "/tmp/" : "", map->pid);
    int fd = openat(map->directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    free(name);
    if (fd < 0)
        return map->functions;
    FILE *stream = must_exist(fdopen(fd, "r"));
    struct stat status;
    if (fstat(fd, &status) == 0 && is_of_the_process(map, &status) &&
        status.st_size != map->read_size) {
        function_table_free(map->functions);
        map->functions = function_table_of_jit(stream);
        map->read_size = status.st_size;
    }
    fclose(stream);
    return map->functions;
}

void jit_map_release(struct jit_map *map)
{
    if (map->is_located && map->directory >= 0)
        close(map->directory);
    function_table_free(map->functions);
    *map = (struct jit_map){0};
}
