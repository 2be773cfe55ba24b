/* What serves `interval`, `signal` and `delay`, from a task of its own. Async-signal-safe. */
#ifndef THREADSTAT_SAMPLER_H
#define THREADSTAT_SAMPLER_H

#include <stdbool.h>

#include "preload/lifecycle/features.h"

extern struct feature sampler_feature;

/*
 * These bracket a call that changes the process's rights or namespaces. The task shares its memory,
 * so it must not keep what the program gives up. The second follows only on true.
 */
bool sampler_pause(void);
void sampler_resume(void);

/* After chroot, which may have put /proc out of reach. */
void sampler_note_new_root(void);
/* Before a wait with these options, which a child of ours could keep from ever ending. */
void sampler_note_wait(bool for_any_child, int options);

#endif
