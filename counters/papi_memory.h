/* How our copy of PAPI gets and clears memory, so that its event sets are small and safe. */
#ifndef THREADSTAT_PAPI_MEMORY_H
#define THREADSTAT_PAPI_MEMORY_H

#include <stdbool.h>

/* Before PAPI starts. Returns false if the library's imports cannot be redirected. */
bool papi_memory_install(void *library);

/* Once it has started, and before its first event set. */
void papi_memory_shrink_sets(void);

#endif
