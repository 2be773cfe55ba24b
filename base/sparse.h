/* A large array of which few parts are used. Lock-free and async-signal-safe. */
#ifndef THREADSTAT_SPARSE_H
#define THREADSTAT_SPARSE_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { SPARSE_PAGES = 1024, SPARSE_PAGE_WORDS = 1024, SPARSE_HOME_WORDS = 8 };

/* Zero-initialise to start. Every word is zero until set. */
struct sparse {
    /* The block of the first word to be set lies here, so a short program maps nothing. */
    atomic_size_t home_block; /* counted from 1 */
    atomic_uintptr_t home[SPARSE_HOME_WORDS];
    atomic_uintptr_t directory; /* the address of the pages' addresses */
};

static inline size_t sparse_block(size_t index)
{
    return 1 + index / SPARSE_HOME_WORDS;
}

static inline uintptr_t sparse_get(struct sparse *array, size_t index)
{
    if (sparse_block(index) == array->home_block)
        return array->home[index % SPARSE_HOME_WORDS];
    atomic_uintptr_t *directory = (void *)array->directory;
    if (!directory || index >= (size_t)SPARSE_PAGES * SPARSE_PAGE_WORDS)
        return 0;
    atomic_uintptr_t *page = (void *)directory[index / SPARSE_PAGE_WORDS];
    return page ? page[index % SPARSE_PAGE_WORDS] : 0;
}

/* The word to change, or NULL if the index is too large or memory has run out. */
atomic_uintptr_t *sparse_word(struct sparse *array, size_t index);
/* Only while no other thread uses the array. */
void sparse_clear(struct sparse *array);

#endif
