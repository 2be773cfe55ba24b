#include "counters/papi_functions.h"

#include <dlfcn.h>

struct papi_library papi;

bool papi_functions_find(void *library)
{
    bool complete = true;
#define FIND(name) complete &= (papi.name = dlsym(library, #name)) != NULL;
    PAPI_LIBRARY_FUNCTIONS(FIND)
#undef FIND
    return complete;
}
