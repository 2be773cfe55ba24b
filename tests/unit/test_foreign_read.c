/* rdpmc reads the caller's core, so a read of another thread's counters must never take it. */
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "counters/counter_set.h"
#include "counters/papi_library.h"
#include "counters/resolve.h"
#include "tests/programs/work.h"

enum { PAGES = 1000 };

static struct arena arena;
static struct plan plan;
static sem_t worked;
static uint64_t faults_of_worker;

static uint64_t own_faults(void)
{
    struct usage usage;
    os_read_self(usage.of);
    return usage.of[OS_MINOR_FAULTS];
}

static void *count_and_stay(void *set)
{
    counter_set_open(set, &plan, 0, getpid());
    uint64_t before = own_faults();
    touch_pages(PAGES);
    faults_of_worker = own_faults() - before;
    sem_post(&worked);
    pause();
    return NULL;
}

/* rdpmc needs the counter's page, which has this name. */
static bool has_mapped_counter(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    bool found = false;
    for (char line[4096]; fgets(line, sizeof(line), maps);)
        found |= strstr(line, "[perf_event]") != NULL;
    fclose(maps);
    return found;
}

static void papi_cannot_take_rdpmc_even_where_it_is_on(void **state)
{
    (void)state;
    struct settings settings = {.events = &(struct event_request){.name = "perf::PAGE-FAULTS"},
                                .event_count = 1,
                                .engine = ENGINE_PAPI};
    if (papi_library_load(&settings) || papi.cpu_problem) {
        print_message("this PAPI cannot count on this machine\n");
        skip();
    }
    /* As PAPI sets it on a machine with a PMU. */
    ((PAPI_component_info_t *)papi.PAPI_get_component_info(papi.cpu_component))->fast_counter_read =
        1;
    assert_int_equal(plan_resolve(&plan, &arena, &settings, PLAN_FOR_FIRST_PROCESS), 0);
    if (plan.events[0].source == SOURCE_OS) {
        print_message("this user may not count in the kernel\n");
        skip();
    }
    assert_int_equal(plan.events[0].source, SOURCE_PAPI);

    struct counter_set *set = arena_alloc(&arena, counter_set_size(&plan));
    struct reading *reading = arena_alloc(&arena, reading_size(&plan));
    sem_init(&worked, 0, 0);
    start_thread(count_and_stay, set);
    sem_wait(&worked);
    touch_pages(5 * PAGES);
    counter_set_read_events(set, reading, false);
    assert_false(has_mapped_counter());
    /* A sanitizer adds faults of its own for each page, so the kernel's count is the measure. */
    assert_true(faults_of_worker >= PAGES);
    assert_in_range(reading_value(&plan, reading, OS_COLUMN_COUNT).count, faults_of_worker,
                    faults_of_worker + PAGES / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(papi_cannot_take_rdpmc_even_where_it_is_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
