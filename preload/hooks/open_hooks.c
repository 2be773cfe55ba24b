/* The calls that make descriptors. One shape of hook passes on the arguments of all. */
#include <errno.h>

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
