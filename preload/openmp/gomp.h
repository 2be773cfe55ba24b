/* Following libgomp, which has no interface for tools, from its entry points. */
#ifndef THREADSTAT_GOMP_H
#define THREADSTAT_GOMP_H

#include <stdint.h>

#include "preload/openmp/gomp_runtime.h"
#include "preload/openmp/stubs.h"

/* Where a call is to go, and the function to pass in place of the program's. */
struct gomp_call {
    const struct gomp_runtime *runtime;
    outlined_function *function;
};

struct gomp_call gomp_prepare_team(outlined_function *function);
struct gomp_call gomp_prepare_task(outlined_function *function);
const struct gomp_runtime *gomp_runtime_of(const void *return_address);
/*
 * Waits in the barrier at offset `entry` of the caller's runtime. A barrier takes at most one word
 * and returns at most one, each in a register. So one type serves for all of them.
 */
uintptr_t gomp_wait(uintptr_t argument, size_t entry, const void *return_address);

/* Before GCC 4.9 the leader calls the function itself, between the team's start and its end. */
void gomp_leader_begin(struct gomp_call call);
void gomp_leader_end(const struct gomp_runtime *runtime);

#endif
