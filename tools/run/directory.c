#include "tools/run/directory.h"

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/util/cli.h"

int directory_claim(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0)
        return 0;
    struct stat status;
    if (errno != EEXIST || lstat(path, &status) != 0)
        return -1;
    errno = EEXIST;
    bool is_ours = S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
                   !(status.st_mode & (S_IWGRP | S_IWOTH));
    return is_ours ? 0 : -1;
}

void directory_remove(const char *path)
{
    /* The name goes first, since another rank may be waiting to make it anew. */
    char *aside = must_format("%s.%d", path, getpid());
    if (rename(path, aside) == 0)
        path = aside;
    DIR *directory = opendir(path);
    if (directory) {
        for (const struct dirent *entry; (entry = readdir(directory));)
            unlinkat(dirfd(directory), entry->d_name, 0);
        closedir(directory);
        rmdir(path);
    }
    free(aside);
}
