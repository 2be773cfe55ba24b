/* A large array of which few parts are used. Lock-free and async-signal-safe. */
#ifndef THREADSTAT_SPARSE_H
#define THREADSTAT_SPARSE_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { SPARSE_PAGES = 1024, SPARSE_PAGE_WORDS = 1024 };

/* Zero-initialise to start. Every word is zero until set. */
struct sparse {
    _Atomic(atomic_uintptr_t *) pages[SPARSE_PAGES];
};

static inline uintptr_t sparse_get(struct sparse *array, size_t index)
{
    if (index >= (size_t)SPARSE_PAGES * SPARSE_PAGE_WORDS)
        return 0;
    atomic_uintptr_t *page = array->pages[index / SPARSE_PAGE_WORDS];
    return page ? page[index % SPARSE_PAGE_WORDS] : 0;
}

/* The word to change, or NULL if the index is too large or memory has run out. */
atomic_uintptr_t *sparse_word(struct sparse *array, size_t index);
/* Only while no other thread uses the array. */
void sparse_clear(struct sparse *array);

#endif
