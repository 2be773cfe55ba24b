/* The calls that make descriptors. One shape of hook passes on the arguments of all. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "preload/guard/descriptors.h"
#include "preload/guard/real.h"
#include "preload/hooks/descriptor_hooks.h"
#include "preload/lifecycle/threads.h"

typedef long opening_function(long, long, long, long, long, long);

static long call_in_turn(enum opening_kind kind, opening_function *function, const long *a)
{
    if (kind == OPENS_SLOWLY)
        return function(a[0], a[1], a[2], a[3], a[4], a[5]);
    uint32_t ticket = numbers_claim(CLAIM_LOWEST);
    long result = function(a[0], a[1], a[2], a[3], a[4], a[5]);
    numbers_release(CLAIM_LOWEST, ticket);
    return result;
}

long open_for_program(enum opening_kind kind, void *function, const long arguments[6])
{
    int errno_before = errno;
    for (bool first_try = true;; first_try = false) {
        long result = call_in_turn(kind, function, arguments);
        if (kind == OPENS_POINTER ? result != 0 : (int)result != -1) {
            if ((kind == OPENS_NUMBER || kind == OPENS_SLOWLY) && descriptors_crowd((int)result))
                threads_give_way(false);
            return result;
        }
        /* With nothing left to close, another thread may just have closed it. */
        if (errno != EMFILE || !(threads_give_way(true) || first_try))
            return result;
        errno = errno_before;
    }
}

#define OPENING_HOOK(name, kind)                                                        \
    REAL_FUNCTION(name);                                                                \
    HOOK(long, name, long a, long b, long c, long d, long e, long f)                    \
    {                                                                                   \
        return open_for_program(kind, REAL_POINTER(name), (long[6]){a, b, c, d, e, f}); \
    }

OPENING_HOOK(open, OPENS_NUMBER)
OPENING_HOOK(open64, OPENS_NUMBER)
OPENING_HOOK(__open_2, OPENS_NUMBER)
OPENING_HOOK(__open64_2, OPENS_NUMBER)
OPENING_HOOK(openat, OPENS_NUMBER)
OPENING_HOOK(openat64, OPENS_NUMBER)
OPENING_HOOK(__openat_2, OPENS_NUMBER)
OPENING_HOOK(__openat64_2, OPENS_NUMBER)
OPENING_HOOK(creat, OPENS_NUMBER)
OPENING_HOOK(creat64, OPENS_NUMBER)
OPENING_HOOK(socket, OPENS_NUMBER)
OPENING_HOOK(eventfd, OPENS_NUMBER)
OPENING_HOOK(epoll_create, OPENS_NUMBER)
OPENING_HOOK(epoll_create1, OPENS_NUMBER)
OPENING_HOOK(timerfd_create, OPENS_NUMBER)
OPENING_HOOK(memfd_create, OPENS_NUMBER)
OPENING_HOOK(inotify_init, OPENS_NUMBER)
OPENING_HOOK(inotify_init1, OPENS_NUMBER)
OPENING_HOOK(posix_openpt, OPENS_NUMBER)
OPENING_HOOK(open_by_handle_at, OPENS_NUMBER)
OPENING_HOOK(accept, OPENS_SLOWLY)
OPENING_HOOK(accept4, OPENS_SLOWLY)
OPENING_HOOK(socketpair, OPENS_OTHER)
OPENING_HOOK(pipe, OPENS_OTHER)
OPENING_HOOK(pipe2, OPENS_OTHER)
OPENING_HOOK(fopen, OPENS_POINTER)
OPENING_HOOK(fopen64, OPENS_POINTER)
OPENING_HOOK(tmpfile, OPENS_POINTER)
OPENING_HOOK(tmpfile64, OPENS_POINTER)
OPENING_HOOK(opendir, OPENS_POINTER)

/* A try that fails has already replaced the X's, so the next needs them back. */
static long open_temporary(long function, long name, long suffix_length, long b, long c)
{
    static const char pattern[] = {'X', 'X', 'X', 'X', 'X', 'X'};
    long result = ((opening_function *)function)(name, b, c, 0, 0, 0);
    if ((int)result == -1 && errno == EMFILE) {
        char *end = strchr((char *)name, '\0') - suffix_length;
        memcpy(end - sizeof(pattern), pattern, sizeof(pattern));
    }
    return result;
}

#define TEMPORARY_HOOK(name, suffix_length)                                                   \
    REAL_FUNCTION(name);                                                                      \
    HOOK(long, name, long a, long b, long c)                                                  \
    {                                                                                         \
        return open_for_program(OPENS_NUMBER, (void *)open_temporary,                         \
                                (long[6]){(long)REAL_POINTER(name), a, suffix_length, b, c}); \
    }

TEMPORARY_HOOK(mkstemp, 0)
TEMPORARY_HOOK(mkstemp64, 0)
TEMPORARY_HOOK(mkostemp, 0)
TEMPORARY_HOOK(mkostemp64, 0)
TEMPORARY_HOOK(mkstemps, (int)b)
TEMPORARY_HOOK(mkstemps64, (int)b)
TEMPORARY_HOOK(mkostemps, (int)b)
TEMPORARY_HOOK(mkostemps64, (int)b)

/* The kernel drops the descriptors of a message that find no room, so there is no second try. */
static void make_room_to_receive(const struct msghdr *message)
{
    enum { MOST_IN_A_MESSAGE = 253 };
    if (!message || !message->msg_control || message->msg_controllen <= CMSG_LEN(0))
        return;
    size_t count = (message->msg_controllen - CMSG_LEN(0)) / sizeof(int);
    if (!descriptors_block(count < MOST_IN_A_MESSAGE ? (int)count : MOST_IN_A_MESSAGE))
        return;
    while (threads_give_way(true))
        ;
}

static void note_received(struct msghdr *message)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS ||
            part->cmsg_len < CMSG_LEN(sizeof(int)))
            continue;
        int last = 0;
        memcpy(&last, (char *)part + part->cmsg_len - sizeof(last), sizeof(last));
        if (descriptors_crowd(last))
            threads_give_way(false);
    }
}

REAL_FUNCTION(recvmsg);
REAL_FUNCTION(recvmmsg);

HOOK(ssize_t, recvmsg, int fd, struct msghdr *message, int flags)
{
    make_room_to_receive(message);
    ssize_t length = NEXT(recvmsg)(fd, message, flags);
    if (length >= 0)
        note_received(message);
    return length;
}

HOOK(int, recvmmsg, int fd, struct mmsghdr *messages, unsigned room, int flags, void *timeout)
{
    if (messages && room)
        make_room_to_receive(&messages->msg_hdr);
    int count = NEXT(recvmmsg)(fd, messages, room, flags, timeout);
    for (int i = 0; messages && i < count; i++)
        note_received(&messages[i].msg_hdr);
    return count;
}
