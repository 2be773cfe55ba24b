/*
 * Functions that stand in for those of a program's tasks. A stub knows its own number, so the
 * task's data, whose layout libgomp relies on, is passed on untouched.
 */
#ifndef THREADSTAT_STUBS_H
#define THREADSTAT_STUBS_H

#include <stddef.h>

#define STUB_COUNT 2048
#define STUB_SIZE 16

typedef void outlined_function(void *data);

extern const char stubs_start[] __attribute__((visibility("hidden")));

static inline outlined_function *stub_at(size_t number)
{
    return (outlined_function *)(const void *)(stubs_start + number * STUB_SIZE);
}

/* Every stub jumps here. */
void stub_called(void *data, unsigned number);

#endif
