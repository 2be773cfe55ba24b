#include "base/arena.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/system.h"

enum { BLOCK_SIZE = 64 * 1024, ALIGNMENT = 16 };
enum { LARGEST_PAGE = 64 * 1024, RESERVE_SIZE = 26 * LARGEST_PAGE };

struct arena_block {
    struct arena_block *previous;
    size_t size;
};

static void *map(size_t size)
{
    long address = SYSTEM_CALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address < 0 ? NULL : (void *)address;
}

static void *map_small_pages(size_t size)
{
    void *pages = map(size);
    if (pages)
        SYSTEM_CALL(SYS_madvise, pages, size, MADV_NOHUGEPAGE);
    return pages;
}

/* A mapping costs as much as several pages, so one serves all that a process needs to start. */
static void *take_from_reserve(size_t size)
{
    static atomic_flag tried = ATOMIC_FLAG_INIT;
    static _Atomic(char *) reserve;
    static atomic_size_t used;
    if (!atomic_flag_test_and_set(&tried))
        reserve = map_small_pages(RESERVE_SIZE);
    char *start = reserve;
    for (size_t seen = used; start && size <= RESERVE_SIZE - seen;) {
        size_t rounded = (size + LARGEST_PAGE - 1) / LARGEST_PAGE * LARGEST_PAGE;
        if (atomic_compare_exchange_weak(&used, &seen, seen + rounded))
            return start + seen;
    }
    return NULL;
}

void *pages_map(size_t size)
{
    void *pages = take_from_reserve(size);
    return pages ? pages : map(size);
}

void *pages_map_thinly(size_t size)
{
    void *pages = take_from_reserve(size);
    return pages ? pages : map_small_pages(size);
}

void *pages_map_stack(size_t size)
{
    void *pages = pages_map_thinly(size);
    if (pages && SYSTEM_CALL(SYS_mprotect, pages, getauxval(AT_PAGESZ), PROT_NONE) < 0) {
        pages_unmap(pages, size);
        return NULL;
    }
    return pages;
}

void pages_unmap(void *pages, size_t size)
{
    SYSTEM_CALL(SYS_munmap, pages, size);
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->block || size > arena->block->size - arena->used) {
        size_t block_size = (size + sizeof(struct arena_block)) / BLOCK_SIZE * BLOCK_SIZE;
        block_size += BLOCK_SIZE;
        struct arena_block *block = pages_map(block_size);
        if (!block)
            return NULL;
        *block = (struct arena_block){arena->block, block_size};
        *arena = (struct arena){block, sizeof(*block)};
    }
    void *memory = (char *)arena->block + arena->used;
    arena->used += size;
    return memory;
}

char *arena_strndup(struct arena *arena, const char *string, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);
    return copy ? memcpy(copy, string, length) : NULL;
}

char *arena_strdup(struct arena *arena, const char *string)
{
    return arena_strndup(arena, string, strlen(string));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *string = length < 0 ? NULL : arena_alloc(arena, (size_t)length + 1);
    if (string) {
        va_start(arguments, format);
        vsnprintf(string, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return string;
}

void arena_release(struct arena *arena)
{
    while (arena->block) {
        struct arena_block *block = arena->block;
        arena->block = block->previous;
        pages_unmap(block, block->size);
    }
    arena->used = 0;
}
