/* PAPI's names, as recipes for the kernel. PAPI must be loaded. */
#ifndef THREADSTAT_PAPI_NAMES_H
#define THREADSTAT_PAPI_NAMES_H

#include "base/arena.h"
#include "counters/name_match.h"
#include "counters/spec.h"

/* Fills `recipe` for a name of the CPU. */
struct name_match papi_names_find(struct arena *arena, const char *name,
                                  struct event_recipe *recipe);

/* The perf type that libpfm4 gives to the events of this kind of core, or 0. */
uint32_t papi_names_core_type(const char *cpu);

/* Every preset, available or not, and the native events of each working component. */
void papi_names_visit(name_visitor *visit, void *context);

#endif
