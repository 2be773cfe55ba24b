/* A library to load later. With OWN_WORK, it has a rival of the function that it calls. */
#include "tests/programs/calls/library.h"

static int own_calls;

#ifdef OWN_WORK
void lib_work(size_t pages, uint64_t instructions)
{
    (void)pages, (void)instructions;
    own_calls++;
}
#endif

int plugin_run(void);

/* Returns how many of its calls the loader has bound to its own function. */
int plugin_run(void)
{
    for (int i = 0; i < 3; i++)
        lib_work(100, 2);
    return own_calls;
}

__attribute__((constructor)) static void introduce(void)
{
    lib_plugin = plugin_run;
}
