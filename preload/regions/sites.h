/* The places in a program's code that OpenMP has led us to. Lock-free, and made on first sight. */
#ifndef THREADSTAT_SITES_H
#define THREADSTAT_SITES_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/hash.h"
#include "base/text.h"
#include "preload/modules.h"

enum { SITE_BUCKETS = 2048 };

enum site_kind {
    SITE_CALLER, /* of a barrier */
    SITE_TASK,
    SITE_REGION, /* the only kind that has a place */
};

struct site {
    _Atomic(const void *) address; /* NULL once other code lies there */
    struct site *next_in_bucket;
    atomic_uint checked_at; /* `sites_unloads` when the code was last seen to be there */
    atomic_uint stubs;      /* the number of its pair, from 1 */
    _Atomic(const struct gomp_runtime *) runtime; /* NULL until needed, and after an unload */
    void (*function)(void *);
    enum site_kind kind;
    struct code_place place;
    _Atomic(const char *) name;
};

extern _Atomic(struct site *) site_buckets[SITE_BUCKETS];
/* Counts the calls of dlclose, after which an address may mean something else. */
extern atomic_uint sites_unloads;

struct site *site_find_slowly(const void *address, enum site_kind kind);

/* NULL if memory has run out, or a sandbox forbids asking for it. Outside the gate. */
static inline struct site *site_find(const void *address, enum site_kind kind)
{
    struct site *site = site_buckets[hash_word((uintptr_t)address) % SITE_BUCKETS];
    while (site && (site->address != address || site->kind != kind))
        site = site->next_in_bucket;
    return site && site->checked_at == sites_unloads ? site : site_find_slowly(address, kind);
}

/* Its function's name, or its file's. On a workspace inside the gate, and async-signal-safe. */
void site_add_name(struct text *text, struct site *site);

#endif
