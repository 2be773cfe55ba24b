#include "tools/watcher/watch.h"

#include <stdlib.h>

#include "base/system.h"
#include "tools/util/cli.h"

/* Lines are written together, up to about this many bytes. */
enum { BATCH_SIZE = 64 * 1024 };

struct text *watch_next_line(struct watch *watch)
{
    if (!watch->lines.data) {
        size_t capacity = BATCH_SIZE + WATCH_LONGEST_LINE;
        watch->lines = text_in(must_exist(malloc(capacity)), capacity);
    }
    if (watch->lines.length > BATCH_SIZE)
        watch_flush(watch);
    return &watch->lines;
}

void watch_flush(struct watch *watch)
{
    if (!watch->lines.length)
        return;
    record_file_append(&watch->file, &watch->lines);
    watch->lines = text_in(watch->lines.data, watch->lines.capacity);
}

void watch_wake_on(struct watch *watch, int fd)
{
    *APPEND(watch->wakers, watch->waker_count) = (struct pollfd){.fd = fd, .events = POLLIN};
}

void watch_forget_waker(struct watch *watch, int fd)
{
    for (size_t i = watch->waker_count; i--;) {
        if (watch->wakers[i].fd == fd)
            watch->wakers[i] = watch->wakers[--watch->waker_count];
    }
}

bool watch_take_descriptors(struct watch *watch, size_t count, bool essential)
{
    long limit = essential ? watch->descriptor_limit : watch->descriptor_limit / 2;
    if (watch->descriptors_used + (long)count > limit)
        return false;
    watch->descriptors_used += (long)count;
    return true;
}

void watch_return_descriptors(struct watch *watch, size_t count)
{
    watch->descriptors_used -= (long)count;
}

uint64_t watch_cpu_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}
