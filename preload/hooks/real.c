#include "preload/hooks/real.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>

/* The linker provides the bounds of a section. */
extern struct real_function first_function[] __asm__("__start_real_functions");
extern struct real_function end_of_functions[] __asm__("__stop_real_functions");

static atomic_bool all_sought;

void *real_function_find(struct real_function *function)
{
    if (all_sought)
        return function->address;
    int saved_errno = errno;
    void *address = dlsym(RTLD_NEXT, function->name);
    if (!address)
        dlerror();
    errno = saved_errno;
    function->address = address;
    return address;
}

void real_functions_find(void)
{
    for (struct real_function *function = first_function; function != end_of_functions; function++)
        real_function_address(function);
    all_sought = true;
}
