/*
 * A program that puts itself under a seccomp filter has listed its own system calls, not ours. If
 * the filter forbids one that we need, we end the record first and then make no more system calls.
 */
#ifndef THREADSTAT_SANDBOX_H
#define THREADSTAT_SANDBOX_H

#include <linux/filter.h>
#include <sched.h>
#include <stdbool.h>

/* How the sampler's task is cloned. No signal tells of its end, so a plain wait does not see it. */
#define SHARING_CHILD_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SETTLS | CLONE_UNTRACED)
#define SHARING_THREAD_FLAGS (SHARING_CHILD_FLAGS | CLONE_THREAD | CLONE_SIGHAND)

/* Before the program installs `filter`. NULL stands for strict mode. */
void sandbox_prepare(const struct sock_fprog *filter);

/* The entry for the environment that tells the next program that it is sandboxed, or NULL. */
char *sandbox_handover(void);

#endif
