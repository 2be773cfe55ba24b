#include "base/sparse.h"

#include "base/arena.h"

#define PAGE_BYTES (SPARSE_PAGE_WORDS * sizeof(atomic_uintptr_t))

atomic_uintptr_t *sparse_word(struct sparse *array, size_t index)
{
    if (index >= (size_t)SPARSE_PAGES * SPARSE_PAGE_WORDS)
        return NULL;
    _Atomic(atomic_uintptr_t *) *entry = &array->pages[index / SPARSE_PAGE_WORDS];
    atomic_uintptr_t *page = *entry;
    if (!page) {
        atomic_uintptr_t *fresh = pages_map(PAGE_BYTES);
        if (!fresh)
            return NULL;
        if (atomic_compare_exchange_strong(entry, &page, fresh))
            page = fresh;
        else
            pages_unmap(fresh, PAGE_BYTES);
    }
    return &page[index % SPARSE_PAGE_WORDS];
}

void sparse_clear(struct sparse *array)
{
    for (size_t i = 0; i < SPARSE_PAGES; i++) {
        if (array->pages[i])
            pages_unmap(atomic_exchange(&array->pages[i], NULL), PAGE_BYTES);
    }
}
