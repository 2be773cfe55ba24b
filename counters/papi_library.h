/*
 * A private copy of PAPI, in a link namespace of its own with its own libc. A program that uses
 * PAPI itself, of whatever version, shares no symbol and no state with it.
 */
#ifndef THREADSTAT_PAPI_LIBRARY_H
#define THREADSTAT_PAPI_LIBRARY_H

#include "config/settings.h"
#include "counters/papi_functions.h"

/* Under this, libpfm4 has the kernel's generic and software events. */
#define PAPI_PERF_PREFIX "perf::"

/*
 * Loads and starts PAPI, the first time, with only the components and tables that the events of
 * `settings` need. NULL starts all. Returns NULL or what went wrong.
 */
const char *papi_library_load(const struct settings *settings);

/* If PAPI was started with `only_generic`, its code for the event that equals this preset; or 0. */
int papi_library_find_twin(const char *preset);

/* Lets the caller use more than PAPI_start, PAPI_read and PAPI_stop. Returns PAPI's code. */
int papi_library_register_thread(void);

/* Whether the name starts as `rapl:::` does for the rapl component. */
bool papi_component_has_prefix(const PAPI_component_info_t *component, const char *event);

/* Whether the program has a PAPI of its own loaded. */
bool papi_library_used_by_program(void);

#endif
