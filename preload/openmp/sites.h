/* The places in a program's code that OpenMP has led us to. Lock-free, and made on first sight. */
#ifndef THREADSTAT_SITES_H
#define THREADSTAT_SITES_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/hash.h"
#include "base/text.h"
#include "preload/state/modules.h"

enum { SITE_BUCKETS = 2048, SITES_MOST_TASKS = 2048 };

enum site_kind {
    SITE_CALLER, /* of a barrier */
    SITE_TASK,
    SITE_REGION, /* the only kind that has a place */
    SITE_KIND_COUNT
};

struct site {
    _Atomic(const void *) address; /* NULL once other code lies there */
    struct site *next_in_bucket;
    atomic_uint checked_at; /* `sites_unloads` when the code was last seen to be there */
    unsigned number;        /* among those of its kind, from 0 */
    _Atomic(const struct gomp_runtime *) runtime; /* NULL until needed, and after an unload */
    void (*function)(void *);
    enum site_kind kind;
    struct code_place place;
    _Atomic(const char *) name;
};

struct sites {
    _Atomic(struct site *) buckets[SITE_BUCKETS];
    struct site *tasks[SITES_MOST_TASKS];
};

extern struct sites sites;
/* Counts the calls of dlclose, after which an address may mean something else. */
extern atomic_uint sites_unloads;

struct site *site_find_slowly(const void *address, enum site_kind kind);

static inline _Atomic(struct site *) *site_bucket(const void *address)
{
    return &sites.buckets[hash_word((uintptr_t)address) % SITE_BUCKETS];
}

/* NULL unless it is known, and known to be there still. */
static inline struct site *site_find_quickly(const void *address, enum site_kind kind)
{
    struct site *site = *site_bucket(address);
    while (site && __builtin_expect(site->address != address || site->kind != kind, false))
        site = site->next_in_bucket;
    return site && site->checked_at == sites_unloads ? site : NULL;
}

/* NULL if memory has run out, or a sandbox forbids asking for it. Outside the state lock. */
static inline struct site *site_find(const void *address, enum site_kind kind)
{
    struct site *site = site_find_quickly(address, kind);
    return site ? site : site_find_slowly(address, kind);
}

/* Its function's name, or its file's. On a workspace under the state lock, and async-signal-safe.
 */
void site_add_name(struct text *text, struct site *site);

#endif
