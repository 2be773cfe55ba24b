/* What a thread keeps for the API. It has none of this until its first call. */
#ifndef THREADSTAT_API_FEATURE_H
#define THREADSTAT_API_FEATURE_H

#include "preload/api/named.h"

enum rate_kind { RATE_IPC, RATE_FLOPS, RATE_FLIPS, RATE_KIND_COUNT };

struct api_thread {
    struct counter_view *view;
    uint64_t id;
    unsigned forks;      /* between its making and this process */
    struct reading *now; /* these two are scratch */
    struct reading *span;
    struct reading *rate_since[RATE_KIND_COUNT];
    struct error_message error;
    struct named_regions regions;
};

extern struct feature api_feature;
extern THREAD_LOCAL struct api_thread *this_api_thread;

/* Leaves the view again if it fails. */
int api_thread_create(void);

/* Begins a call of the API. Returns 0, and then `api_leave` must follow, or a THREADSTAT_ERROR. */
static inline int api_enter(struct api_thread **caller)
{
    int error = view_enter();
    if (!error && !this_api_thread)
        error = api_thread_create();
    *caller = this_api_thread;
    return error;
}

/* Returns `result`. */
static inline int api_leave(struct api_thread *caller, int result)
{
    view_leave(caller->view);
    return result;
}

#define API_FAIL(caller, code, ...) FAIL(&(caller)->error, code, __VA_ARGS__)

#endif
