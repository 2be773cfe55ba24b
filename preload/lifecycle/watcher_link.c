#include "preload/lifecycle/watcher_link.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>

#include "base/system.h"
#include "counters/kernel.h"
#include "preload/state/process.h"
#include "preload/state/thread.h"
#include "record/exec_notice.h"

/* A watcher that is stopped must not stop the program for good. */
enum { LONGEST_WAIT_SECONDS = 2 };

bool watcher_link_is_possible(void)
{
    /* A seccomp filter that the program has added may kill it for opening a socket. */
    return run.settings.watcher && !process.sandboxed &&
           (run.plan.seccomp_filters || SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) <= 0);
}

static bool send_bytes(int socket, const void *bytes, size_t size)
{
    return SYSTEM_CALL(SYS_sendto, socket, bytes, size, MSG_NOSIGNAL) == (long)size;
}

/* Returns the connection, or -1. */
static int send_notice(const struct exec_notice *notice)
{
    if (!watcher_link_is_possible())
        return -1;
    int socket =
        (int)SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0)
        return -1;
    struct sockaddr_un address;
    socklen_t length = exec_notice_address(run.settings.watcher, &address);
    if (SYSTEM_CALL(SYS_connect, socket, &address, length) == 0 &&
        send_bytes(socket, notice, sizeof(*notice)))
        return socket;
    SYSTEM_CALL(SYS_close, socket);
    return -1;
}

/* Returns false if the watcher closes the connection instead, or takes too long. */
static bool wait_for_answer(int socket)
{
    struct pollfd wanted = {.fd = socket, .events = POLLIN};
    struct timespec left = {.tv_sec = LONGEST_WAIT_SECONDS};
    while (SYSTEM_CALL(SYS_ppoll, &wanted, 1, &left) == -EINTR)
        ;
    char answer = 0;
    return SYSTEM_CALL(SYS_recvfrom, socket, &answer, 1) == 1;
}

/* NULL in a child of vfork, which sees its parent's. */
static struct counter_set *own_counters(void)
{
    bool is_own = this_thread && this_thread->tid == SYSTEM_CALL(SYS_gettid);
    return is_own && this_thread->counters->plan ? this_thread->counters : NULL;
}

/* The exec closes our counters only after it has started the watcher's, which then find no room. */
static void free_the_pmu(void)
{
    struct counter_set *set = own_counters();
    for (size_t i = 0; set && i < set->plan->group_count; i++) {
        int fd = keeper.verify(&set->descriptors[set->plan->groups[i].first_descriptor]);
        if (fd >= 0)
            SYSTEM_CALL(SYS_ioctl, fd, PERF_EVENT_IOC_DISABLE, 0);
    }
}

int watcher_link_begin(bool continues_process)
{
    if (!watcher_link_is_possible())
        return -1;
    struct exec_notice notice = {.tid = (pid_t)SYSTEM_CALL(SYS_gettid)};
    if (continues_process) {
        notice.owner = process.self.owner;
        notice.next_image = process.self.image + process.measured;
        notice.first = process.self.first;
    }
    int socket = send_notice(&notice);
    if (socket < 0)
        return -1;
    if (!wait_for_answer(socket)) {
        SYSTEM_CALL(SYS_close, socket);
        return -1;
    }
    free_the_pmu();
    return socket;
}

void watcher_link_cancel(int socket)
{
    if (send_bytes(socket, "", 1))
        wait_for_answer(socket);
    SYSTEM_CALL(SYS_close, socket);
    struct counter_set *set = own_counters();
    if (set)
        kernel_revive(set->descriptors, set->plan->descriptor_count);
}

bool watcher_link_spawned(pid_t child)
{
    int socket = send_notice(&(struct exec_notice){.spawned = child});
    if (socket >= 0)
        SYSTEM_CALL(SYS_close, socket);
    return socket >= 0;
}
