/* Carrying a process's identity, and what it has used, through exec. Async-signal-safe. */
#ifndef THREADSTAT_HANDOVER_H
#define THREADSTAT_HANDOVER_H

#include "base/text.h"

/* Adds the entry of PROCESS_VARIABLE, for the next program's environment. */
void handover_add_entry(struct text *entry);
/* At the start: goes on as the same process, if the environment has its entry. */
void handover_take(void);

#endif
