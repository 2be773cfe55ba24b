/* Exits with 0 if it finds no OpenMP runtime, as a library might look for one. */
#include <dlfcn.h>
#include <stddef.h>

extern void GOMP_parallel(void) __attribute__((weak, visibility("default")));
extern void GOMP_barrier(void) __attribute__((weak, visibility("default")));

int main(void)
{
    return GOMP_parallel || GOMP_barrier || dlsym(RTLD_DEFAULT, "GOMP_parallel") ||
           dlsym(RTLD_DEFAULT, "GOMP_barrier");
}
