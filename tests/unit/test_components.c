/* Energy counters, with a mock of PAPI: neither the tests' machines nor their PAPIs have RAPL. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/array.h"
#include "counters/components.h"
#include "counters/papi_functions.h"

static const char *const names[] = {"rapl:::PACKAGE_ENERGY:PACKAGE0", "powercap:::ENERGY_UJ:ZONE0",
                                    "powercap:::MAX_ENERGY_RANGE_UJ:ZONE0", "net:::lo:rx:bytes"};
enum { EVENT_COUNT = ARRAY_LENGTH(names), WRAPPING_COUNT = 2, COUNT = 1234 };

static int describe(int code, PAPI_event_info_t *info)
{
    *info = (PAPI_event_info_t){0};
    snprintf(info->symbol, sizeof(info->symbol), "%s", names[code]);
    return PAPI_OK;
}

static int create(int *handle)
{
    *handle = 0;
    return PAPI_OK;
}

static int add(int handle, int code)
{
    (void)handle, (void)code;
    return PAPI_OK;
}

static int start(int handle)
{
    (void)handle;
    return PAPI_OK;
}

static int read_counts(int handle, long long *counts)
{
    (void)handle;
    for (size_t i = 0; i < EVENT_COUNT; i++)
        counts[i] = COUNT;
    return PAPI_OK;
}

/* Measures 10 ms, on a machine whose energy counters hold this many microjoules. */
static void measure(const char *range_uj)
{
    static struct arena arena;
    char path[] = "/tmp/threadstat-range.XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, range_uj, strlen(range_uj)), strlen(range_uj));
    close(fd);

    papi = (struct papi_library){.PAPI_get_event_info = describe,
                                 .PAPI_create_eventset = create,
                                 .PAPI_add_event = add,
                                 .PAPI_start = start,
                                 .PAPI_read = read_counts,
                                 .uselocale = uselocale};
    struct plan plan = {.events = arena_alloc(&arena, EVENT_COUNT * sizeof(*plan.events)),
                        .event_count = EVENT_COUNT};
    int codes[EVENT_COUNT];
    for (int i = 0; i < EVENT_COUNT; i++) {
        plan.events[i].source = SOURCE_COMPONENT;
        codes[i] = i;
    }
    components_forget();
    components_start(&plan, &arena, codes, path);
    unlink(path);
    usleep(10000);
    components_read();
}

static void a_short_run_has_its_energy(void **state)
{
    (void)state;
    const char *const ranges[] = {"262143328850\n", ""};
    for (size_t range = 0; range < ARRAY_LENGTH(ranges); range++) {
        measure(ranges[range]);
        for (size_t i = 0; i < EVENT_COUNT; i++)
            assert_int_equal(components_value(i).count, COUNT);
    }
}

static void energy_that_may_have_wrapped_is_missing(void **state)
{
    (void)state;
    measure("1000000\n");
    for (size_t i = 0; i < WRAPPING_COUNT; i++)
        assert_non_null(strstr(components_value(i).missing, "wrap"));
    for (size_t i = WRAPPING_COUNT; i < EVENT_COUNT; i++)
        assert_int_equal(components_value(i).count, COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_run_has_its_energy),
        cmocka_unit_test(energy_that_may_have_wrapped_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
