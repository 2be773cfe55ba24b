#include "tools/watcher/thread_files.h"

#include <fcntl.h>
#include <unistd.h>

static const char *const kept_names[KEPT_FILE_COUNT] = {"schedstat", "syscall", "stat",
                                                        "status",    "io",      "wchan"};

static void keep_open(struct watched_thread *thread, size_t kind)
{
    struct watch *watch = thread->process->watch;
    if (!watch_take_descriptors(watch, 1, false))
        return;
    char path[PROC_PATH_SIZE];
    proc_path(&thread->task, kept_names[kind], path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (keeper.adopt(&thread->kept_files[kind], fd, DESCRIPTOR_FILE) != 0)
        watch_return_descriptors(watch, 1);
}

static long read_file(const struct proc_task *task, const char *file, char *buffer, size_t size)
{
    struct watched_thread *thread = (struct watched_thread *)task;
    size_t kind = 0;
    while (kind < KEPT_FILE_COUNT && strcmp(file, kept_names[kind]) != 0)
        kind++;
    if (kind < KEPT_FILE_COUNT && !thread->kept_files[kind].fd)
        keep_open(thread, kind);
    if (kind == KEPT_FILE_COUNT || !thread->kept_files[kind].fd)
        return proc_read(&(struct proc_task){.pid = task->pid, .tid = task->tid}, file, buffer,
                         size);
    long length = SYSTEM_CALL(SYS_pread64, thread->kept_files[kind].fd, buffer, size - 1, 0);
    buffer[length < 0 ? 0 : length] = '\0';
    return length;
}

void thread_files_point_at(struct watched_thread *thread, pid_t tid)
{
    thread_files_close(thread);
    thread->task = (struct proc_task){thread->process->owner.pid, tid, read_file};
}

void thread_files_close(struct watched_thread *thread)
{
    for (size_t kind = 0; kind < KEPT_FILE_COUNT; kind++) {
        if (thread->kept_files[kind].fd)
            watch_return_descriptors(thread->process->watch, 1);
        keeper.close(&thread->kept_files[kind]);
    }
}
