/* Starting a run or joining one, and leaving it in the environment for children. */
#ifndef THREADSTAT_RUN_SETUP_H
#define THREADSTAT_RUN_SETUP_H

#include <stdbool.h>

#include "base/text.h"

/* Joins the run that the environment names. Returns false if it names none. */
bool run_join(void);
/* A forked child may be in another time namespace. If so, it gets a new origin, and this is false.
 */
bool run_follow_clock(void);
/* Starts a new run. Each mistake in the settings goes to `complain`. */
bool run_create(const char *program, void (*complain)(void *context, const char *message));

/*
 * Takes over the plan of the environment where that is right, or else resolves one, and leaves both
 * run and plan in the environment for children.
 */
bool run_make_plan(bool first_process, struct text scratch);

#endif
