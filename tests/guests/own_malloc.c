/* An allocator that starts a thread from inside its first call, and tells how much it has given. */
#include <stdatomic.h>

#include "tests/programs/stage.h"

static _Alignas(64) char heap[64 << 20];
static atomic_size_t used;

void *malloc(size_t size)
{
    static atomic_bool started;
    if (!atomic_exchange(&started, true))
        run_worker("janitor:400");
    return heap + atomic_fetch_add(&used, (size + 64) / 64 * 64);
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
    void *grown = malloc(size);
    return old ? memmove(grown, old, size) : grown;
}

void free(void *memory)
{
    CHECK(!memory || (uintptr_t)memory - (uintptr_t)heap < sizeof(heap));
}

int main(void)
{
    run_worker("seen:700");
    puts("done");
    return 0;
}
