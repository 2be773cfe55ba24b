/* What each stub of the trampoline stands for. Entries are never removed. */
#ifndef THREADSTAT_CALLS_IMPORTS_H
#define THREADSTAT_CALLS_IMPORTS_H

#include "preload/calls/trampoline.h"

/* A function whose calls are counted. The spellings of an MPI function share one. */
struct function {
    const char *name;
    unsigned number;
    bool is_mpi;
    atomic_bool is_region; /* the `functions` setting names it */
    struct function *next_in_bucket;
};

/* The other calls are only watched, to learn of new modules and of calls that are left. */
enum import_kind {
    IMPORT_COUNTED,
    IMPORT_DLOPEN,
    IMPORT_DLSYM, /* and dlclose: what a program calls after dlopen */
    IMPORT_CATCH,
    IMPORT_LONGJMP,
};

struct import {
    struct function *function; /* for IMPORT_COUNTED */
    _Atomic(void *) target;
    /*
     * If we cannot tell where the loader will bind a lazy import, `target` is at first the loader's
     * own code. That overwrites `lazy_slot` with the answer, and we take the slot back afterwards.
     */
    void **lazy_slot;
    atomic_bool is_unbound;
    enum import_kind kind;
    struct import *next_in_bucket;
};

extern struct import imports[IMPORT_STUB_COUNT];

/* These two are for one thread at a time, and return NULL if there is no room. */
struct function *imports_find_function(const char *name, bool is_mpi);
/* Equal imports share a stub, so that pointers to a function stay equal. */
void *imports_find_stub(const struct import *model);

#endif
