#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/system.h"
#include "base/text.h"

long output_write(int fd, const char *bytes, size_t length)
{
    long written = SYSTEM_CALL(SYS_write, fd, bytes, length);
    if (written == -EPIPE || written == -EFBIG) {
        uint64_t raised = SIGNAL_BIT(written == -EPIPE ? SIGPIPE : SIGXFSZ);
        SYSTEM_CALL(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof(raised));
    }
    return written;
}

/* Whoever owns a directory that only they can write decides what is in it anyway. */
static bool is_trusted_link(long directory, const struct stat *link, bool is_last)
{
    struct stat place = {0};
    if (link->st_uid == 0 || link->st_uid == SYSTEM_CALL(SYS_geteuid))
        return true;
    return !is_last && SYSTEM_CALL(SYS_newfstatat, directory, ".", &place, 0) == 0 &&
           (place.st_uid == link->st_uid || !(place.st_mode & (S_IWGRP | S_IWOTH)));
}

static long open_entry(long directory, const char *name, int flags, bool is_last)
{
    flags |= O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    long fd = SYSTEM_CALL(SYS_openat, directory, name, flags | O_NOFOLLOW, 0600);
    struct stat link = {0};
    if ((fd != -ELOOP && fd != -ENOTDIR) ||
        SYSTEM_CALL(SYS_newfstatat, directory, name, &link, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISLNK(link.st_mode))
        return fd;
    if (!is_trusted_link(directory, &link, is_last))
        return -ELOOP;
    return SYSTEM_CALL(SYS_openat, directory, name, flags, 0600);
}

static long open_step(long directory, const char *name, int flags, bool is_last)
{
    if (is_last && !(flags & O_DIRECTORY))
        return open_entry(directory, name, flags, true);
    long fd = open_entry(directory, name, O_PATH | O_DIRECTORY, is_last);
    if (fd != -ENOENT || !(flags & O_CREAT) || !(flags & O_DIRECTORY))
        return fd;
    long made = SYSTEM_CALL(SYS_mkdirat, directory, name, 0700);
    return made < 0 && made != -EEXIST ? made
                                       : open_entry(directory, name, O_PATH | O_DIRECTORY, is_last);
}

long output_open(int directory, const char *path, int flags)
{
    for (long place = directory;;) {
        char name[NAME_MAX + 2];
        struct text text = TEXT_IN(name);
        size_t length = 1 + strcspn(path + 1, "/");
        text_add_bytes(&text, path, length);
        path += length + strspn(path + length, "/");
        long fd = text.overflowed ? -ENAMETOOLONG : open_step(place, name, flags, !*path);
        if (place != directory)
            SYSTEM_CALL(SYS_close, place);
        if (fd < 0 || !*path)
            return fd;
        place = fd;
    }
}
