/*
 * A private copy of PAPI, in a link namespace of its own with its own libc. A program that uses
 * PAPI itself, of whatever version, shares no symbol and no state with it.
 */
#ifndef THREADSTAT_PAPI_LIBRARY_H
#define THREADSTAT_PAPI_LIBRARY_H

#include <locale.h>
#include <malloc.h>
#include <papi.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "config/settings.h"

/* clang-format off */
#define PAPI_LIBRARY_FUNCTIONS(X) \
    X(PAPI_library_init) X(PAPI_thread_init) X(PAPI_register_thread) X(PAPI_strerror) \
    X(PAPI_num_components) X(PAPI_get_component_info) X(PAPI_disable_component) \
    X(PAPI_event_name_to_code) X(PAPI_event_code_to_name) \
    X(PAPI_get_event_info) X(PAPI_enum_cmp_event) \
    X(PAPI_create_eventset) X(PAPI_add_event) X(PAPI_cleanup_eventset) X(PAPI_destroy_eventset) \
    X(PAPI_start) X(PAPI_read) X(PAPI_stop) \
    X(pfm_initialize) X(pfm_get_os_event_encoding) X(pfm_strerror) \
    X(uselocale) X(mallopt) X(malloc) X(malloc_usable_size) \
    X(syscall) X(ioctl) X(read) X(close) X(fopen) X(fclose)
/* clang-format on */

/* Under this, libpfm4 has the kernel's generic and software events. */
#define PAPI_PERF_PREFIX "perf::"

struct papi_library {
#define DECLARE(name) __typeof__(name) *(name);
    PAPI_LIBRARY_FUNCTIONS(DECLARE)
#undef DECLARE
    int cpu_component;
    const char *cpu_problem; /* why its perf_event component is of no use, or NULL */
};

/* Valid once `papi_library_load` has succeeded. */
extern struct papi_library papi;

/*
 * Loads and starts PAPI, the first time. Of the components that are not the CPU's, only those that
 * the events of `settings` name are started, and presets are loaded only if one is named. NULL
 * starts all. Returns NULL or what went wrong.
 */
const char *papi_library_load(const struct settings *settings);

/* Lets the calling thread use more than PAPI_start, PAPI_read and PAPI_stop. Returns PAPI's code.
 */
int papi_library_register_thread(void);

/* Whether the name starts as `rapl:::` does for the rapl component. */
bool papi_component_has_prefix(const PAPI_component_info_t *component, const char *event);

/* Whether the program has a PAPI of its own loaded. */
bool papi_library_used_by_program(void);

/*
 * In a new thread, before the state lock. The loader would otherwise make them inside it, with the
 * program's malloc, whose locks a forking thread may hold while it waits for the state lock.
 */
void papi_library_make_thread_locals(void);

#endif
