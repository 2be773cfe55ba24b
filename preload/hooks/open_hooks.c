/*
 * The calls that make descriptors. When one finds none left, we close ours and it tries again, so
 * the program can open as many as without us. Each takes at most six arguments, all in registers,
 * so one shape of hook passes them all on.
 */
#include "preload/hooks/descriptor_hooks.h"
#include "preload/hooks/real.h"

#define OPENING_HOOK(name, has_failed)                                              \
    REAL_FUNCTION(name);                                                            \
    HOOK(long, name, long a, long b, long c, long d, long e, long f)                \
    {                                                                               \
        long result = 0;                                                            \
        RETRY_WHILE_WE_GIVE_WAY(has_failed(result = NEXT(name)(a, b, c, d, e, f))); \
        return result;                                                              \
    }

static bool is_minus_one(long result)
{
    return (int)result == -1;
}

static bool is_null(long result)
{
    return result == 0;
}

OPENING_HOOK(open, is_minus_one)
OPENING_HOOK(open64, is_minus_one)
OPENING_HOOK(__open_2, is_minus_one)
OPENING_HOOK(__open64_2, is_minus_one)
OPENING_HOOK(openat, is_minus_one)
OPENING_HOOK(openat64, is_minus_one)
OPENING_HOOK(creat, is_minus_one)
OPENING_HOOK(creat64, is_minus_one)
OPENING_HOOK(socket, is_minus_one)
OPENING_HOOK(socketpair, is_minus_one)
OPENING_HOOK(accept, is_minus_one)
OPENING_HOOK(accept4, is_minus_one)
OPENING_HOOK(pipe, is_minus_one)
OPENING_HOOK(pipe2, is_minus_one)
OPENING_HOOK(eventfd, is_minus_one)
OPENING_HOOK(epoll_create1, is_minus_one)
OPENING_HOOK(timerfd_create, is_minus_one)
OPENING_HOOK(memfd_create, is_minus_one)
OPENING_HOOK(fopen, is_null)
OPENING_HOOK(fopen64, is_null)
OPENING_HOOK(opendir, is_null)
