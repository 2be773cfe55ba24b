/* To the program, our descriptors are numbers that are not open. */
#include "preload/hooks/descriptor_hooks.h"

#include <errno.h>
#include <fcntl.h>

#include "preload/guard/descriptors.h"
#include "preload/guard/real.h"
#include "preload/guard/state_lock.h"
#include "preload/samples/sampler.h"
#include "preload/state/process.h"

enum { CLOSE_RANGE_IN_OWN_TABLE = 2, CLOSE_RANGE_ONLY_ON_EXEC = 4 };

REAL_FUNCTION(close);
REAL_FUNCTION(closefrom);
REAL_FUNCTION(dup);
REAL_FUNCTION(dup2);
REAL_FUNCTION(dup3);

bool refuse_our_descriptor(int fd)
{
    if (!descriptors_may_hide(fd) || !descriptors_hide(fd))
        return false;
    errno = EBADF;
    return true;
}

HOOK(int, close, int fd)
{
    return refuse_our_descriptor(fd) ? -1 : NEXT(close)(fd);
}

/* Closes what lies between ours, from `*first` to the last of ours that is not above `last`. */
static long close_gaps(unsigned *first, unsigned last, int flags, bool one_by_one)
{
    for (long ours; (ours = descriptors_next(*first)) >= 0 && ours <= last;
         *first = (unsigned)ours + 1) {
        long result = ours > *first ? SYSTEM_CALL(SYS_close_range, *first, ours - 1, flags) : 0;
        if (result < 0 && !one_by_one)
            return result;
        for (long fd = *first; result < 0 && fd < ours; fd++)
            SYSTEM_CALL(SYS_close, fd);
    }
    return 0;
}

/* Runs `close_rest` on what lies above ours, while none of ours can appear there. */
static int close_around_ours(unsigned first, unsigned last, int flags, void (*close_rest)(int))
{
    /* A child of vfork has a table of its own, and must not take a lock that its parent needs. */
    bool sparing = !process.sandboxed && descriptors_share_table() && first <= last &&
                   !(flags & CLOSE_RANGE_ONLY_ON_EXEC);
    struct lock_scope scope;
    long result = 0;
    if (sparing) {
        state_lock_alone(&scope);
        result = close_gaps(&first, last, flags, close_rest);
    }
    if (close_rest)
        close_rest((int)first);
    else if (result == 0 && (!sparing || first <= last))
        result = SYSTEM_CALL(SYS_close_range, first, last, flags);
    if (sparing)
        state_unlock(&scope);
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : 0;
}

int close_range_around_ours(unsigned first, unsigned last, int flags)
{
    /* The sampler would stay with the old table, and keep those files open. */
    bool paused = (flags & CLOSE_RANGE_IN_OWN_TABLE) && sampler_pause();
    int result = close_around_ours(first, last, flags, NULL);
    if (paused)
        sampler_resume();
    return result;
}

HOOK(int, close_range, unsigned first, unsigned last, int flags)
{
    return close_range_around_ours(first, last, flags);
}

/* Before glibc 2.34 there is no closefrom, but a program that looks for it finds ours. */
static void close_upwards(int first)
{
    if (SYSTEM_CALL(SYS_close_range, first, ~0U, 0) == 0)
        return;
    for (int limit = numbers_limit(); first < limit; first++)
        SYSTEM_CALL(SYS_close, first);
}

HOOK(void, closefrom, int first)
{
    close_around_ours(first < 0 ? 0 : (unsigned)first, ~0U, 0,
                      NEXT(closefrom) ? NEXT(closefrom) : close_upwards);
}

int duplicate_onto(int (*duplicate)(int, int, int), int fd, int target, int flags)
{
    if (refuse_our_descriptor(fd))
        return -1;
    uint32_t ticket = descriptors_vacate(target);
    int result = duplicate(fd, target, flags);
    numbers_release(CLAIM_CHOSEN, ticket);
    return result;
}

HOOK(int, dup2, int fd, int target)
{
    return duplicate_onto(REAL_POINTER(dup2), fd, target, 0);
}

HOOK(int, dup3, int fd, int target, int flags)
{
    return duplicate_onto(NEXT(dup3), fd, target, flags);
}

HOOK(int, dup, int fd)
{
    if (refuse_our_descriptor(fd))
        return -1;
    return (int)open_for_program(OPENS_NUMBER, REAL_POINTER(dup), (long[6]){fd});
}

/* Shells ask whether a number is open before they redirect it, and would save and restore ours. */
#define CONTROL_HOOK(name)                                              \
    REAL_FUNCTION(name);                                                \
    HOOK(int, name, int fd, int command, long argument)                 \
    {                                                                   \
        if (refuse_our_descriptor(fd))                                  \
            return -1;                                                  \
        if (command != F_DUPFD && command != F_DUPFD_CLOEXEC)           \
            return NEXT(name)(fd, command, argument);                   \
        return (int)open_for_program(OPENS_OTHER, REAL_POINTER(name),   \
                                     (long[6]){fd, command, argument}); \
    }

CONTROL_HOOK(fcntl)
CONTROL_HOOK(fcntl64)
