#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/system.h"

enum { BLOCK_SIZE = 64 * 1024, ALIGNMENT = 16 };

struct arena_block {
    struct arena_block *previous;
    size_t size;
};

void *pages_map(size_t size)
{
    long address = SYSTEM_CALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address < 0 ? NULL : (void *)address;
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
