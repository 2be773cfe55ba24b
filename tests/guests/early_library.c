/* A library whose constructor starts threads, before a preloaded library's constructor has run. */
#include "tests/programs/stage.h"

__attribute__((constructor)) static void start_early(void)
{
    CHECK(sem_init(&worked, 0, 0) == 0);
    run_worker("early:600");
    leave_worker("stays:800");
}
