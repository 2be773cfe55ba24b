#include "tools/watcher/wait_kinds.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/array.h"
#include "tools/watcher/futex_waits.h"

/* Where the kind depends on the file that the first argument names. */
#define BY_FILE OS_COLUMN_LIMIT

/* Any other call is judged by where it sleeps. */
static const struct {
    long number;
    enum os_column column;
} calls[] = {
    {SYS_read, BY_FILE},
    {SYS_write, BY_FILE},
    {SYS_readv, BY_FILE},
    {SYS_writev, BY_FILE},
    {SYS_pread64, BY_FILE},
    {SYS_pwrite64, BY_FILE},
    {SYS_preadv, BY_FILE},
    {SYS_pwritev, BY_FILE},
    {SYS_preadv2, BY_FILE},
    {SYS_pwritev2, BY_FILE},
    {SYS_recvfrom, OS_WAIT_SOCKET_NS},
    {SYS_recvmsg, OS_WAIT_SOCKET_NS},
    {SYS_recvmmsg, OS_WAIT_SOCKET_NS},
    {SYS_sendto, OS_WAIT_SOCKET_NS},
    {SYS_sendmsg, OS_WAIT_SOCKET_NS},
    {SYS_sendmmsg, OS_WAIT_SOCKET_NS},
    {SYS_accept, OS_WAIT_SOCKET_NS},
    {SYS_accept4, OS_WAIT_SOCKET_NS},
    {SYS_connect, OS_WAIT_SOCKET_NS},
    {SYS_ppoll, OS_WAIT_POLL_NS},
    {SYS_pselect6, OS_WAIT_POLL_NS},
    {SYS_epoll_pwait, OS_WAIT_POLL_NS},
#ifdef SYS_poll
    {SYS_poll, OS_WAIT_POLL_NS},
    {SYS_select, OS_WAIT_POLL_NS},
    {SYS_epoll_wait, OS_WAIT_POLL_NS},
    {SYS_pause, OS_WAIT_SLEEP_NS},
    {SYS_vfork, OS_WAIT_CHILD_NS},
#endif
    {SYS_nanosleep, OS_WAIT_SLEEP_NS},
    {SYS_clock_nanosleep, OS_WAIT_SLEEP_NS},
    {SYS_rt_sigsuspend, OS_WAIT_SLEEP_NS},
    {SYS_rt_sigtimedwait, OS_WAIT_SLEEP_NS},
    {SYS_wait4, OS_WAIT_CHILD_NS},
    {SYS_waitid, OS_WAIT_CHILD_NS},
    {SYS_semop, OS_WAIT_CONDITION_NS},
    {SYS_semtimedop, OS_WAIT_CONDITION_NS},
    {SYS_fsync, OS_WAIT_DISK_NS},
    {SYS_fdatasync, OS_WAIT_DISK_NS},
    {SYS_sync, OS_WAIT_DISK_NS},
    {SYS_syncfs, OS_WAIT_DISK_NS},
    {SYS_sync_file_range, OS_WAIT_DISK_NS},
    {SYS_msync, OS_WAIT_DISK_NS},
    {SYS_io_getevents, OS_WAIT_DISK_NS},
    {SYS_fallocate, OS_WAIT_DISK_NS},
    {SYS_ftruncate, OS_WAIT_DISK_NS},
    {SYS_getdents64, OS_WAIT_DISK_NS},
    {SYS_copy_file_range, OS_WAIT_DISK_NS},
};

/* Parts of the names of kernel functions. The first that fits decides. */
static const struct {
    const char *part;
    enum os_column column;
} channels[] = {
    {"futex", OS_WAIT_OTHER_NS},
    {"pipe", OS_WAIT_PIPE_NS},
    {"wait_for_partner", OS_WAIT_PIPE_NS},
    {"nanosleep", OS_WAIT_SLEEP_NS},
    {"sigtimedwait", OS_WAIT_SLEEP_NS},
    {"sigsuspend", OS_WAIT_SLEEP_NS},
    {"pause", OS_WAIT_SLEEP_NS},
    {"timerfd", OS_WAIT_SLEEP_NS},
    {"poll", OS_WAIT_POLL_NS},
    {"select", OS_WAIT_POLL_NS},
    {"do_wait", OS_WAIT_CHILD_NS},
    {"kernel_clone", OS_WAIT_CHILD_NS},
    {"vfork", OS_WAIT_CHILD_NS},
    {"unix_", OS_WAIT_SOCKET_NS},
    {"sock", OS_WAIT_SOCKET_NS},
    {"sk_wait", OS_WAIT_SOCKET_NS},
    {"sk_stream", OS_WAIT_SOCKET_NS},
    {"skb_", OS_WAIT_SOCKET_NS},
    {"inet_", OS_WAIT_SOCKET_NS},
    {"folio", OS_WAIT_DISK_NS},
    {"_page", OS_WAIT_DISK_NS},
    {"filemap", OS_WAIT_DISK_NS},
    {"buffer", OS_WAIT_DISK_NS},
    {"io_schedule", OS_WAIT_DISK_NS},
    {"blk_", OS_WAIT_DISK_NS},
    {"_bio", OS_WAIT_DISK_NS},
    {"dio_", OS_WAIT_DISK_NS},
    {"rq_qos", OS_WAIT_DISK_NS},
    {"jbd2", OS_WAIT_DISK_NS},
    {"transaction", OS_WAIT_DISK_NS},
    {"ext4", OS_WAIT_DISK_NS},
    {"xfs", OS_WAIT_DISK_NS},
    {"xlog", OS_WAIT_DISK_NS},
    {"btrfs", OS_WAIT_DISK_NS},
    {"nfs", OS_WAIT_DISK_NS},
    {"rpc_wait", OS_WAIT_DISK_NS},
    {"swap", OS_WAIT_DISK_NS},
    {"wb_wait", OS_WAIT_DISK_NS},
};

bool blocked_call_parse(const char *line, struct blocked_call *call)
{
    char *rest = NULL;
    *call = (struct blocked_call){.number = strtol(line, &rest, 10)};
    if (rest == line)
        return false;
    for (size_t i = 0; call->number >= 0 && i < ARRAY_LENGTH(call->arguments); i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    call->sp = strtoull(rest, &rest, 16);
    call->pc = strtoull(rest, &rest, 16);
    /* A zombie has no stack. */
    return call->sp != 0;
}

struct wait wait_of_channel(const char *channel)
{
    if (strstr(channel, "locks_") || strstr(channel, "setlk"))
        return (struct wait){OS_WAIT_MUTEX_NS, LOCK_FILE, 0};
    for (size_t i = 0; i < ARRAY_LENGTH(channels); i++) {
        if (strstr(channel, channels[i].part))
            return (struct wait){.column = channels[i].column};
    }
    return (struct wait){.column = OS_WAIT_OTHER_NS};
}

static struct wait ask_channel(const struct proc_task *task)
{
    char channel[128];
    proc_read(task, "wchan", channel, sizeof(channel));
    return wait_of_channel(channel);
}

static struct wait wait_of_file(const struct proc_task *task, int fd)
{
    char name[32];
    char path[PROC_PATH_SIZE];
    snprintf(name, sizeof(name), "fd/%d", fd);
    proc_path(task, name, path);
    /* A file server that hangs must not hang us too. */
    struct statx file;
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE, &file) != 0)
        return ask_channel(task);
    if (S_ISSOCK(file.stx_mode))
        return (struct wait){.column = OS_WAIT_SOCKET_NS};
    if (S_ISFIFO(file.stx_mode))
        return (struct wait){.column = OS_WAIT_PIPE_NS};
    /* Files of no storage, such as an eventfd, are empty, and on a device with major number 0. */
    if (S_ISBLK(file.stx_mode) || (S_ISREG(file.stx_mode) && (file.stx_dev_major || file.stx_size)))
        return (struct wait){.column = OS_WAIT_DISK_NS};
    return ask_channel(task);
}

/* Programs sleep by polling no descriptor. */
static bool polls_nothing(const struct blocked_call *call)
{
#ifdef SYS_poll
    if (call->number == SYS_poll || call->number == SYS_select)
        return !(int)call->arguments[call->number == SYS_poll];
#endif
    return (call->number == SYS_ppoll && !(int)call->arguments[1]) ||
           (call->number == SYS_pselect6 && !(int)call->arguments[0]);
}

struct wait wait_of_call(const struct blocked_call *call, const struct proc_task *task,
                         struct address_space *space)
{
    /* A 32-bit program numbers its calls differently. */
    if (call->sp <= UINT32_MAX)
        return ask_channel(task);
    if (call->number == SYS_futex)
        return futex_wait_of(call, space);
    if (call->number == SYS_flock ||
        (call->number == SYS_fcntl &&
         ((int)call->arguments[1] == F_SETLKW || (int)call->arguments[1] == F_OFD_SETLKW)))
        return (struct wait){OS_WAIT_MUTEX_NS, LOCK_FILE, 0};
    if (polls_nothing(call))
        return (struct wait){.column = OS_WAIT_SLEEP_NS};
    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
        if (calls[i].number == call->number)
            return calls[i].column == BY_FILE ? wait_of_file(task, (int)call->arguments[0])
                                              : (struct wait){.column = calls[i].column};
    }
    return ask_channel(task);
}
