/* An interposer that calls dlsym from within calloc, and so in the middle of a dlopen. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *curious_calloc(size_t count, size_t size) __asm__("calloc");

void *curious_calloc(size_t count, size_t size)
{
    static bool is_asking;
    if (!is_asking) {
        is_asking = true;
        is_asking = !dlsym(RTLD_NEXT, "calloc");
    }
    return libc_calloc(count, size);
}
