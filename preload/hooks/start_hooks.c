/* The two moments at which the loader lets the shim start. */
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "preload/guard/real.h"
#include "preload/lifecycle/start.h"

/* Another preloaded library may wrap calls that we make, and not work until its constructor ran. */
static bool is_preloaded_alone(void)
{
    const char *list = environment_get(environ, "LD_PRELOAD");
    if (!list)
        return true;
    list += strspn(list, ": ");
    list += strcspn(list, ": ");
    return !list[strspn(list, ": ")];
}

/*
 * Our constructor runs after those of the program's libraries, whose work is the program's. But
 * each library's start-up code first calls this function, if anyone defines it, for gprof's sake.
 * A program that was built for gprof has its own, which comes before ours.
 */
HOOK(void, __gmon_start__, void)
{
    /* Without an environment, libc itself has not started yet. */
    if (environ && is_preloaded_alone())
        process_start();
}

__attribute__((constructor)) static void start_with_program(void)
{
    process_start();
}
