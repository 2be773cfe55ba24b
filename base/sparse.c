#include "base/sparse.h"

#include "base/arena.h"

#define DIRECTORY_BYTES (SPARSE_PAGES * sizeof(atomic_uintptr_t))
#define PAGE_BYTES (SPARSE_PAGE_WORDS * sizeof(atomic_uintptr_t))

/* The words that `link` points to, mapped if need be; or NULL. */
static atomic_uintptr_t *follow(atomic_uintptr_t *link, size_t size)
{
    uintptr_t known = *link;
    void *fresh = known ? NULL : pages_map(size);
    if (!fresh)
        return (void *)known;
    if (atomic_compare_exchange_strong(link, &known, (uintptr_t)fresh))
        return fresh;
    pages_unmap(fresh, size);
    return (void *)known;
}

atomic_uintptr_t *sparse_word(struct sparse *array, size_t index)
{
    if (index >= (size_t)SPARSE_PAGES * SPARSE_PAGE_WORDS)
        return NULL;
    if (!array->home_block)
        atomic_compare_exchange_strong(&array->home_block, &(size_t){0}, sparse_block(index));
    if (array->home_block == sparse_block(index))
        return &array->home[index % SPARSE_HOME_WORDS];
    atomic_uintptr_t *directory = follow(&array->directory, DIRECTORY_BYTES);
    atomic_uintptr_t *page =
        directory ? follow(&directory[index / SPARSE_PAGE_WORDS], PAGE_BYTES) : NULL;
    return page ? &page[index % SPARSE_PAGE_WORDS] : NULL;
}

void sparse_clear(struct sparse *array)
{
    atomic_uintptr_t *directory = (void *)array->directory;
    *array = (struct sparse){0};
    for (size_t i = 0; directory && i < SPARSE_PAGES; i++) {
        if (directory[i])
            pages_unmap((void *)directory[i], PAGE_BYTES);
    }
    if (directory)
        pages_unmap(directory, DIRECTORY_BYTES);
}
