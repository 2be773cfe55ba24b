/* Makes a yardstick's first process load PAPI, as threadstat's does, but never start or call it. */
#include <dlfcn.h>

#include "tests/programs/work.h"

__attribute__((constructor)) static void load_in_first_process(void)
{
    if (getenv("YARDSTICK_HAS_LOADED_PAPI"))
        return;
    CHECK(setenv("YARDSTICK_HAS_LOADED_PAPI", "1", 1) == 0);
    CHECK(dlmopen(LM_ID_NEWLM, PAPI_LIBRARY, RTLD_NOW));
}
