#include "config/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/errors.h"
#include "base/system.h"
#include "config/settings.h"

enum { PIPE_PATIENCE_SECONDS = 5 };

static const char *describe(long negative_errno)
{
    switch (-negative_errno) {
    case EFBIG:
        return "it is larger than the limit of 1 MiB";
    case ETIMEDOUT:
        return "it is a pipe whose writer did not finish within 5 seconds";
    case EPIPE:
        return "it is a pipe that has no writer, or was read already";
    case ENXIO:
        return "it is a device or a socket";
    case EILSEQ:
        return "it holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8";
    default: {
        const char *meaning = error_meaning((int)negative_errno);
        return meaning ? meaning : "input/output error";
    }
    }
}

/* Returns the length or a negative errno. */
static long read_to_end(long descriptor, char *buffer, size_t capacity)
{
    /* The kernel counts this down over all the waits. */
    struct timespec patience = {.tv_sec = PIPE_PATIENCE_SECONDS};
    size_t length = 0;
    while (length < capacity) {
        long result = SYSTEM_CALL(SYS_read, descriptor, buffer + length, capacity - length);
        struct pollfd readable = {.fd = (int)descriptor, .events = POLLIN};
        if (result == 0)
            break;
        if (result > 0)
            length += (size_t)result;
        else if (result != -EAGAIN && result != -EINTR)
            return result;
        else if (SYSTEM_CALL(SYS_ppoll, &readable, 1, &patience) == 0)
            return -ETIMEDOUT;
    }
    return (long)length;
}

static long read_open_file(struct arena *arena, long descriptor, char **text)
{
    struct stat status = {0};
    long result = SYSTEM_CALL(SYS_fstat, descriptor, &status);
    if (result < 0)
        return result;
    bool is_null_device = S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode) && !is_null_device)
        return S_ISDIR(status.st_mode) ? -EISDIR : -ENXIO;
    if (status.st_size > SETTINGS_MAX_FILE_SIZE)
        return -EFBIG;

    size_t capacity = S_ISREG(status.st_mode) && status.st_size ? (size_t)status.st_size
                                                                : SETTINGS_MAX_FILE_SIZE + 1;
    *text = arena_alloc(arena, capacity + 1);
    long length = *text ? read_to_end(descriptor, *text, capacity) : -ENOMEM;
    if (length < 0)
        return length;
    if (length > SETTINGS_MAX_FILE_SIZE)
        return -EFBIG;
    if (length == 0 && S_ISFIFO(status.st_mode))
        return -EPIPE;
    return strlen(*text) < (size_t)length ? -EILSEQ : 0;
}

char *text_file_read(struct arena *arena, const char *path, const char **problem)
{
    char *text = NULL;
    long descriptor =
        SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    long result = descriptor;
    if (descriptor >= 0) {
        result = read_open_file(arena, descriptor, &text);
        SYSTEM_CALL(SYS_close, descriptor);
    }
    if (result == 0)
        return text;
    *problem = describe(result);
    return NULL;
}
