/*
 * A program that puts itself under a seccomp filter has listed its own system calls, not ours. If
 * the filter forbids one that we need, we end the record first and then keep perfectly still.
 */
#ifndef THREADSTAT_SANDBOX_H
#define THREADSTAT_SANDBOX_H

#include <linux/filter.h>
#include <stdbool.h>

/* Before the program installs `filter`. NULL stands for strict mode. */
void sandbox_prepare(const struct sock_fprog *filter);

/* The entry for the environment that tells the next program that it is sandboxed, or NULL. */
char *sandbox_handover(void);

#endif
