/* PAPI's names, as recipes for the kernel. PAPI must be loaded. */
#ifndef THREADSTAT_PAPI_NAMES_H
#define THREADSTAT_PAPI_NAMES_H

#include "base/arena.h"
#include "counters/spec.h"

enum papi_name_kind {
    PAPI_NAME_UNKNOWN,
    PAPI_NAME_UNAVAILABLE, /* a real name, but not to be had here */
    PAPI_NAME_CPU,
    PAPI_NAME_OTHER_COMPONENT,
};

struct papi_name {
    enum papi_name_kind kind;
    int code;            /* 0 if only libpfm4 knows the name */
    const char *problem; /* always if unavailable; sometimes if unknown */
};

/* Fills `recipe` for a name of the CPU. */
struct papi_name papi_names_find(struct arena *arena, const char *name,
                                 struct event_recipe *recipe);

/* Every preset, available or not, and the native events of each working component. */
void papi_names_visit(name_visitor *visit, void *context);

#endif
