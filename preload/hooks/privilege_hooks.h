#ifndef THREADSTAT_PRIVILEGE_HOOKS_H
#define THREADSTAT_PRIVILEGE_HOOKS_H

#include <sched.h>
#include <stdbool.h>

/* For other flags the sampler stays, since it cannot start again after a new pid namespace. */
static inline bool unshare_concerns_sampler(long flags)
{
    return flags & (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM | CLONE_FILES);
}

#endif
