#ifndef THREADSTAT_PRIVILEGE_HOOKS_H
#define THREADSTAT_PRIVILEGE_HOOKS_H

#include <sched.h>
#include <stdbool.h>

/* The sampler cannot start again after a new pid or time namespace, so then it stays if it can. */
static inline bool unshare_concerns_sampler(long flags)
{
    enum { NEW_TIME = 0x80 };
    return !(flags & (CLONE_NEWPID | NEW_TIME)) ||
           (flags & (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM | CLONE_FILES));
}

#endif
