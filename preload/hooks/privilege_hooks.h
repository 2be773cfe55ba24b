#ifndef THREADSTAT_PRIVILEGE_HOOKS_H
#define THREADSTAT_PRIVILEGE_HOOKS_H

#include <sched.h>
#include <stdbool.h>

/*
 * With CLONE_FILES the sampler would keep the program's files open. For other flags it stays, since
 * no thread can be started after a new pid namespace.
 */
static inline bool unshare_minds_threads(long flags)
{
    return flags & (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM | CLONE_FILES);
}

#endif
