/* The functions of our private copy of PAPI, and of the libpfm4 and libc that come with it. */
#ifndef THREADSTAT_PAPI_FUNCTIONS_H
#define THREADSTAT_PAPI_FUNCTIONS_H

#include <locale.h>
#include <malloc.h>
#include <papi.h>
#include <perfmon/pfmlib.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* clang-format off */
#define PAPI_LIBRARY_FUNCTIONS(X) \
    X(PAPI_library_init) X(PAPI_thread_init) X(PAPI_register_thread) X(PAPI_strerror) \
    X(PAPI_num_components) X(PAPI_get_component_info) X(PAPI_disable_component) \
    X(PAPI_event_name_to_code) X(PAPI_event_code_to_name) \
    X(PAPI_get_event_info) X(PAPI_enum_cmp_event) \
    X(PAPI_create_eventset) X(PAPI_add_event) X(PAPI_cleanup_eventset) X(PAPI_destroy_eventset) \
    X(PAPI_start) X(PAPI_read) X(PAPI_stop) \
    X(pfm_initialize) X(pfm_get_os_event_encoding) X(pfm_strerror) X(pfm_get_pmu_info) \
    X(uselocale) X(mallopt) X(malloc) X(free) X(malloc_usable_size) \
    X(syscall) X(ioctl) X(read) X(close) X(fopen) X(fclose)
/* clang-format on */

struct papi_library {
#define DECLARE(name) __typeof__(name) *(name);
    PAPI_LIBRARY_FUNCTIONS(DECLARE)
#undef DECLARE
    bool suits_threads; /* using it in a new thread stays clear of the program's allocator */
    bool only_generic;  /* it was started with the kernel's generic events alone */
    int cpu_component;
    const char *cpu_problem; /* why its perf_event component is of no use, or NULL */
};

/* Valid once `papi_library_load` has succeeded. */
extern struct papi_library papi;

/* Fills `papi` from a loaded library. Returns false if a function is missing. */
bool papi_functions_find(void *library);

#endif
