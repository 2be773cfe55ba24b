#include "preload/guard/output.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>

#include "base/system.h"
#include "preload/guard/state_lock.h"

#define READER_PATIENCE_NS NS_PER_SECOND

int output_stream(int fd, const char *bytes, size_t length)
{
    while (length) {
        struct pollfd writable = {.fd = fd, .events = POLLOUT};
        struct timespec patience = timespec_from_ns(READER_PATIENCE_NS);
        if (SYSTEM_CALL(SYS_ppoll, &writable, 1, &patience, NULL, 0) == 0)
            return -EAGAIN;
        long written = output_write(fd, bytes, length < PIPE_BUF ? length : PIPE_BUF);
        if (written <= 0)
            return written ? (int)written : -EIO;
        bytes += written;
        length -= (size_t)written;
        state_lock_note_progress();
    }
    return 0;
}
