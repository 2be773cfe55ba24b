/* Calling a function on another stack. Async-signal-safe, and unwinders see through it. */
#ifndef THREADSTAT_STACK_SWITCH_H
#define THREADSTAT_STACK_SWITCH_H

#include "base/text.h"

/* Calls `job(argument, scratch)` below `stack_top`, which is a multiple of 16. */
void call_on_stack(void *argument, struct text *scratch, void (*job)(void *, struct text *),
                   char *stack_top);

#endif
