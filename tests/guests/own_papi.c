/* own_papi LIBRARY VERSION: counts its own page faults with a PAPI that is linked, or is loaded. */
#include <dlfcn.h>

#include "tests/programs/stage.h"

static void *library;

#define CALL(name, ...) ((int (*)(long, long))dlsym(library, #name))(__VA_ARGS__)

static void *count_own_faults(void *name)
{
    int set = -1;
    long long faults = 0;
    CHECK(CALL(PAPI_register_thread, 0, 0) == 0);
    CHECK(CALL(PAPI_create_eventset, (long)&set, 0) == 0);
    int error = CALL(PAPI_add_named_event, set, (long)"perf::PAGE-FAULTS");
    CHECK(error || CALL(PAPI_start, set, 0) == 0);
    work_as(name);
    CHECK(error || CALL(PAPI_stop, set, (long)&faults) == 0);
    printf("%d %lld\n", error, faults / 100 * 100);
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    arguments = argv;
    library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    long version = number_argument(2);
    CHECK(library && CALL(PAPI_is_initialized, 0, 0) == 0);
    CHECK(CALL(PAPI_library_init, version, 0) == version);
    CHECK(CALL(PAPI_thread_init, (long)pthread_self, 0) == 0);
    join_thread(start_thread(count_own_faults, (void *)"counts:1000"));
    CALL(PAPI_shutdown, 0, 0);
    run_worker("after:500");
    return 0;
}
