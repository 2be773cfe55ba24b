#include "counters/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "base/keeper.h"
#include "base/system.h"
#include "base/text.h"

struct thread_file {
    pid_t tid;
    const char *file;
    char *buffer;
    size_t size;
    long length;
};

static void read_thread_file(void *argument)
{
    struct thread_file *wanted = argument;
    char path[64];
    struct text text = TEXT_IN(path);
    pid_t tid = wanted->tid;
    /* The kernel builds each directory on the way, so the main thread takes the shortest path. */
    text_add(&text, tid == PROC_MAIN_THREAD ? "/proc/self"
                    : tid                   ? "/proc/self/task/"
                                            : "/proc/thread-self");
    if (tid > 0)
        text_add_signed(&text, tid);
    TEXT_ADD(&text, "/", wanted->file);
    wanted->length = read_small_file(path, wanted->buffer, wanted->size);
}

__attribute__((noinline)) static void read_with_room(struct thread_file *wanted)
{
    _Alignas(16) char stack[4096];
    if (!wanted->tid)
        wanted->tid = (pid_t)SYSTEM_CALL(SYS_gettid);
    keeper.run_with_room(read_thread_file, wanted, stack + sizeof(stack));
}

bool proc_read_thread_file(pid_t tid, const char *file, char *buffer, size_t size)
{
    struct thread_file wanted = {.tid = tid, .file = file, .size = size};
    wanted.buffer = buffer;
    read_thread_file(&wanted);
    if (wanted.length == -EMFILE && keeper.run_with_room)
        read_with_room(&wanted);
    return wanted.length > 0;
}

uint64_t proc_field(const char *text, unsigned index)
{
    for (; index && *text; text++)
        index -= *text == ' ';
    return text_read_unsigned(&text);
}

bool proc_status_number(const char *status, const char *label, uint64_t *number)
{
    const char *value = strstr(status, label);
    if (!value)
        return false;
    value += strlen(label);
    value += strspn(value, " \t");
    *number = text_read_unsigned(&value);
    return true;
}

void proc_visit_directory(const char *path, void (*visit)(void *context, const char *name),
                          void *context)
{
    keeper.borrow_begin();
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[2048] = "";
    long length = 0;
    while (fd >= 0 && (length = SYSTEM_CALL(SYS_getdents64, fd, entries, sizeof(entries))) > 0) {
        for (long at = 0; at < length;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            if (entry->d_name[0] != '.')
                visit(context, entry->d_name);
            at += entry->d_reclen;
        }
    }
    if (fd >= 0)
        SYSTEM_CALL(SYS_close, fd);
    keeper.borrow_end();
}
