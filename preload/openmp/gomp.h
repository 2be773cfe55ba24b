/* Following libgomp, which has no interface for tools, from its entry points. */
#ifndef THREADSTAT_GOMP_H
#define THREADSTAT_GOMP_H

#include <stdint.h>

#include "preload/openmp/gomp_runtime.h"
#include "preload/openmp/stubs.h"

/* Where a call is to go, and the function and data to pass in place of the program's. */
struct gomp_call {
    const struct gomp_runtime *runtime;
    outlined_function *function;
    void *data;
};

/* `gomp_end_team` must follow when the runtime has returned. */
struct gomp_call gomp_prepare_team(outlined_function *function, void *data, bool has_reductions);
void gomp_end_team(const struct gomp_call *call);

/*
 * Before GCC 4.9 the leader calls the function itself, between the team's start and its end. The
 * first of these follows the start, and the second makes the call that ends the team.
 */
void gomp_lead_old_team(const struct gomp_call *call);
void gomp_end_old_team(const void *return_address);

struct gomp_call gomp_prepare_task(outlined_function *function, void *data);

/*
 * Waits in the barrier at offset `entry` of the caller's runtime. A barrier takes at most one word
 * and returns at most one, each in a register. So one type serves for all of them.
 */
uintptr_t gomp_wait(uintptr_t argument, size_t entry, const void *return_address);

#endif
