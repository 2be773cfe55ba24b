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

/* From then on we make no system call. These three make none either. */
bool sandbox_has_shut_us_out(void);
/* The entry for the environment that tells the next program so, or NULL. */
char *sandbox_handover(void);
/* At the start: whether an earlier program has said so. */
bool sandbox_is_inherited(void);

#endif
