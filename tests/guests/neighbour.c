/* A preloaded library that says when it gets a call that the shim also interposes. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int pipe(int ends[2])
{
    puts("pipe");
    return ((__typeof__(pipe) *)dlsym(RTLD_NEXT, "pipe"))(ends);
}
