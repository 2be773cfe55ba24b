#include "base/keeper.h"

#include <fcntl.h>

THREAD_LOCAL uint64_t *bytes_read_for_us;

static void do_nothing(void)
{
}

static int adopt_plainly(struct descriptor *descriptor, long fd, enum descriptor_kind kind)
{
    (void)kind;
    /* With stdin closed we are given 0, which a descriptor cannot hold. */
    if (fd == 0) {
        fd = SYSTEM_CALL(SYS_fcntl, 0, F_DUPFD_CLOEXEC, 3);
        SYSTEM_CALL(SYS_close, 0);
    }
    if (fd < 0)
        return (int)fd;
    descriptor->fd = (int)fd;
    return 0;
}

static int verify_plainly(struct descriptor *descriptor)
{
    int fd = descriptor->fd;
    return fd ? fd : -EBADF;
}

static void close_plainly(struct descriptor *descriptor)
{
    int fd = atomic_exchange(&descriptor->fd, 0);
    if (fd)
        SYSTEM_CALL(SYS_close, fd);
}

static void disown_plainly(struct descriptor *descriptor)
{
    descriptor->fd = 0;
}

static void leave_unmarked(struct descriptor *descriptor)
{
    (void)descriptor;
}

struct keeper keeper = {
    .borrow_begin = do_nothing,
    .borrow_end = do_nothing,
    .adopt = adopt_plainly,
    .verify = verify_plainly,
    .close = close_plainly,
    .disown = disown_plainly,
    .mark = leave_unmarked,
    .note_progress = do_nothing,
};

long read_small_file(const char *path, char *buffer, size_t size)
{
    keeper.borrow_begin();
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = fd < 0 ? fd : read_for_us(fd, buffer, size - 1);
    if (fd >= 0)
        SYSTEM_CALL(SYS_close, fd);
    keeper.borrow_end();
    buffer[length < 0 ? 0 : length] = '\0';
    return length;
}
