/* What a search for an event's name found. */
#ifndef THREADSTAT_NAME_MATCH_H
#define THREADSTAT_NAME_MATCH_H

#include "config/settings.h"

struct name_search {
    struct arena *arena;
    const struct settings *settings;
    bool wants_papi_sets;
    bool inspecting; /* nothing will be counted, so the best reason matters more than time */
};

enum name_kind {
    NAME_UNKNOWN,
    NAME_UNAVAILABLE, /* a real name, but not to be had here */
    NAME_COUNTER,     /* the kernel counts it for a thread, by the recipe */
    NAME_OTHER_COMPONENT,
};

struct name_match {
    enum name_kind kind;
    int code;            /* PAPI's, or 0 if it is for no PAPI set */
    const char *problem; /* always if unavailable; sometimes if unknown */
};

static inline struct name_match name_found(void)
{
    return (struct name_match){NAME_COUNTER, 0, NULL};
}

static inline struct name_match name_unknown(const char *problem)
{
    return (struct name_match){NAME_UNKNOWN, 0, problem};
}

static inline struct name_match name_unavailable(const char *problem)
{
    return (struct name_match){NAME_UNAVAILABLE, 0, problem};
}

#endif
