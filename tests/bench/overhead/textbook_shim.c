/*
 * Per-thread counting as PAPI's manual would have it. Each thread registers, creates a set, adds
 * the events and starts; at its end it stops and destroys the set.
 */
#include <papi.h>

#include "tests/bench/overhead/yardstick.h"
#include "tests/programs/work.h"

static int codes[EVENT_COUNT];

static unsigned long thread_id(void)
{
    return (unsigned long)gettid();
}

void counting_prepare(void)
{
    static const char *const names[EVENT_COUNT] = {
        "perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::CONTEXT-SWITCHES", "perf::CPU-MIGRATIONS"};
    CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    CHECK(PAPI_thread_init(thread_id) == PAPI_OK);
    for (int i = 0; i < EVENT_COUNT; i++)
        CHECK(PAPI_event_name_to_code(names[i], &codes[i]) == PAPI_OK);
}

void counting_start(struct counting *counting)
{
    int *set = counting->handles;
    *set = PAPI_NULL;
    CHECK(PAPI_register_thread() == PAPI_OK);
    CHECK(PAPI_create_eventset(set) == PAPI_OK);
    CHECK(PAPI_add_events(*set, codes, EVENT_COUNT) == PAPI_OK);
    CHECK(PAPI_start(*set) == PAPI_OK);
}

void counting_stop(struct counting *counting, long long counts[EVENT_COUNT])
{
    int *set = counting->handles;
    CHECK(PAPI_stop(*set, counts) == PAPI_OK);
    CHECK(PAPI_cleanup_eventset(*set) == PAPI_OK);
    CHECK(PAPI_destroy_eventset(set) == PAPI_OK);
    CHECK(PAPI_unregister_thread() == PAPI_OK);
}
