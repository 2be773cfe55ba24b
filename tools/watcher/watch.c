#include "tools/watcher/watch.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "base/system.h"
#include "tools/util/cli.h"

/* Lines are written together, up to about this many bytes. */
enum { BATCH_SIZE = 64 * 1024 };

struct watched_process *watch_find_process(const struct watch *watch, pid_t pid)
{
    return map_get(&watch->by_pid, &pid, sizeof(pid));
}

struct watched_thread *watch_find_thread(const struct watch *watch, pid_t tid)
{
    return map_get(&watch->by_tid, &tid, sizeof(tid));
}

void watch_set_ending(struct watched_process *process, int wait_status)
{
    bool was_killed = WIFSIGNALED(wait_status);
    process->how = was_killed ? ENDING_SIGNAL : ENDING_EXIT;
    process->number = was_killed ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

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

int watch_flush(struct watch *watch)
{
    if (!watch->lines.length)
        return 0;
    int error = record_file_append(&watch->file, &watch->lines);
    watch_clear_lines(watch);
    return error;
}

void watch_clear_lines(struct watch *watch)
{
    watch->lines = text_in(watch->lines.data, watch->lines.capacity);
}

bool watch_is_short_of_room(const struct watch *watch)
{
    const struct record_file *file = &watch->file;
    return file->max_size && file->known_size + watch->lines.length > file->max_size / 2;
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

void watch_release(struct watch *watch)
{
    /* No exit line is left that could own up to these. */
    if (watch->file.lost_lines || watch->lost_records)
        record_file_mark_lost(&watch->file);
    else if (watch->file.bytes_written)
        record_file_check_fate(&watch->file);
    record_file_close(&watch->file);
    quota_release(&watch->quota);
    arena_release(&watch->arena);
    free(watch->processes);
    free(watch->families);
    free(watch->wakers);
    free(watch->lines.data);
}
