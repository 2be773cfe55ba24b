/*
 * Memory straight from the kernel. The shim never calls malloc: it may be entered from inside an
 * allocator or a signal handler, and the program's heap must look as it would without us.
 */
#ifndef THREADSTAT_ARENA_H
#define THREADSTAT_ARENA_H

#include <stddef.h>

/* Zero-initialise to start. One arena serves one thread at a time. */
struct arena {
    struct arena_block *block;
    size_t used;
};

/* Zeroed, 16-byte aligned memory, or NULL. */
void *arena_alloc(struct arena *arena, size_t size);
/* A NUL-terminated copy of `length` bytes, or NULL. */
char *arena_strndup(struct arena *arena, const char *string, size_t length);
char *arena_strdup(struct arena *arena, const char *string);
/* Not for signal handlers. */
char *arena_printf(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void arena_release(struct arena *arena);

/* Zeroed pages that take memory only once touched, or NULL. */
void *pages_map(size_t size);
/* The same, for pages of which few are touched: they never merge into a huge page. */
void *pages_map_thinly(size_t size);
/* The same for a stack, whose lowest page is made a guard. */
void *pages_map_stack(size_t size);
void pages_unmap(void *pages, size_t size);

#endif
