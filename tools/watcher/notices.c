#include "tools/watcher/notices.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/exec_notice.h"
#include "tools/util/cli.h"
#include "tools/watcher/family.h"
#include "tools/watcher/polls.h"
#include "tools/watcher/scan.h"
#include "tools/watcher/tree.h"

struct caller {
    int socket;
    pid_t pid;
    bool was_answered;
};

void notices_listen(struct notices *notices, struct watch *watch)
{
    snprintf(notices->name, sizeof(notices->name), "threadstat-%d-%llx", getpid(),
             (unsigned long long)watch->origin_ns);
    struct sockaddr_un address;
    socklen_t length = exec_notice_address(notices->name, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (keeper.adopt(&watch->listener, fd, DESCRIPTOR_FILE) == 0 &&
        bind(watch->listener.fd, (struct sockaddr *)&address, length) == 0 &&
        listen(watch->listener.fd, SOMAXCONN) == 0) {
        watch_wake_on(watch, watch->listener.fd);
        return;
    }
    keeper.close(&watch->listener);
    notices->name[0] = '\0';
}

static pid_t parent_of(pid_t pid)
{
    struct proc_stat stat;
    return proc_read_stat(&(struct proc_task){.pid = pid, .tid = pid}, &stat) ? stat.parent : 0;
}

/* Any user can reach an abstract socket. A daemon has no ancestor that we know, but is our user's.
 */
static bool is_trusted(struct watch *watch, const struct ucred *peer)
{
    if (peer->uid == geteuid())
        return peer->pid > 0;
    pid_t pid = peer->pid;
    while (pid > 1 && !watch_find_process(watch, pid))
        pid = parent_of(pid);
    return pid > 1;
}

static void accept_callers(struct notices *notices, struct watch *watch)
{
    for (int fd;
         (fd = accept4(watch->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
        struct ucred peer = {0};
        socklen_t size = sizeof(peer);
        if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
            !is_trusted(watch, &peer)) {
            close(fd);
            continue;
        }
        *APPEND(notices->callers, notices->caller_count) = (struct caller){fd, peer.pid, false};
        watch_wake_on(watch, fd);
    }
}

/* Returns NULL if it is gone, or is counted already. */
static struct watched_process *take_over(struct watch *watch, pid_t pid)
{
    struct watched_process *process = watch_find_process(watch, pid);
    if (process && process->is_counted)
        return NULL;
    bool is_command = process && process->is_command;
    process = scan_add_process(watch, pid);
    if (process)
        process->is_command = is_command;
    return process;
}

static bool prepare_for_exec(struct watch *watch, pid_t pid, const struct exec_notice *notice)
{
    /* In a pid namespace of its own, a thread has other ids than we see. */
    struct proc_stat stat;
    pid_t tid = proc_read_stat(&(struct proc_task){.pid = pid, .tid = notice->tid}, &stat)
                    ? notice->tid
                    : pid;
    struct watched_process *process = take_over(watch, pid);
    if (!process)
        return false;
    tree_count_process(process);
    process->awaits_exec = process->had_shim = true;
    if (notice->owner.pid == pid) {
        process->owner = notice->owner;
        process->image = notice->next_image;
        process->first = notice->first;
    } else {
        process->in_own_namespace = notice->owner;
    }
    struct watched_thread *thread = tree_add_thread(process, tid, 0);
    struct family *family = family_open(
        watch, (struct family_request){
                   .tid = tid, .at_exec = true, .with_hardware = !watch->options.is_live});
    if (family)
        family_join(family, thread);
    tree_restart_thread(thread);
    tree_restart_process(process);
    tree_open_counters(thread, true);
    process->start_ns = process->exec_ns = thread->start_ns;
    process->peak_rss_bytes = 0;
    thread->tid = pid;
    return true;
}

static void finish_exec(struct watch *watch, pid_t pid, bool has_failed)
{
    struct watched_process *process = watch_find_process(watch, pid);
    if (!process || !process->awaits_exec)
        return;
    if (has_failed) {
        bool is_command = process->is_command;
        tree_end_process(process);
        if ((process = scan_add_process(watch, pid)))
            process->is_command = is_command;
        return;
    }
    process->awaits_exec = false;
    if (process->thread_count && process->threads[0]->task.tid != pid)
        tree_move_thread(process->threads[0], pid);
}

static void take_spawned(struct watch *watch, pid_t parent, pid_t child)
{
    struct watched_process *process = parent_of(child) == parent ? take_over(watch, child) : NULL;
    if (process)
        scan_count_late(process);
}

/* Returns whether there is more to come from this caller. */
static bool serve(struct watch *watch, struct caller *caller)
{
    struct exec_notice notice;
    ssize_t length = recv(caller->socket, &notice, sizeof(notice), 0);
    if (length < 0 && errno == EAGAIN)
        return true;
    if (caller->was_answered) {
        /* A caller that gave up before our answer came has left it unread, which is an error. */
        finish_exec(watch, caller->pid, length != 0);
        return false;
    }
    if (length != sizeof(notice))
        return false;
    if (notice.spawned)
        take_spawned(watch, caller->pid, notice.spawned);
    if (notice.spawned || !prepare_for_exec(watch, caller->pid, &notice))
        return false;
    caller->was_answered = send(caller->socket, "", 1, MSG_NOSIGNAL) == 1;
    if (!caller->was_answered)
        finish_exec(watch, caller->pid, true);
    return caller->was_answered;
}

static void hang_up(struct notices *notices, struct watch *watch, size_t index)
{
    watch_forget_waker(watch, notices->callers[index].socket);
    close(notices->callers[index].socket);
    notices->callers[index] = notices->callers[--notices->caller_count];
}

void notices_take(struct notices *notices, struct watch *watch)
{
    if (watch->listener.fd)
        accept_callers(notices, watch);
    for (size_t i = notices->caller_count; i--;) {
        if (!serve(watch, &notices->callers[i]))
            hang_up(notices, watch, i);
    }
}

void notices_close(struct notices *notices, struct watch *watch)
{
    keeper.close(&watch->listener);
    while (notices->caller_count)
        hang_up(notices, watch, 0);
    free(notices->callers);
    notices->callers = NULL;
}
