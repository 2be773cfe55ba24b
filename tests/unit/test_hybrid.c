/* CPUs with several kinds of core: the grouping of events, and the arithmetic of their times. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "counters/machine.h"
#include "counters/reading.h"
#include "counters/schedule.h"

enum { MS = 1000000, P_CORES = 4, E_CORES = 10, P_KIND = 1, E_KIND = 2, MOST_GROUPS = 3 };

static const struct machine_pmu hybrid = {.core_types = {P_CORES, E_CORES}, .core_type_count = 2};
static struct arena arena;

static struct event_recipe native(uint32_t pmu, uint64_t code, bool one_kind_of_core)
{
    return (struct event_recipe){
        {{.type = pmu, .config = code}}, .term_count = 1, .one_kind_of_core = one_kind_of_core};
}

static struct event_recipe on_both_kinds(uint64_t code)
{
    struct event_recipe first = native(P_CORES, code, false);
    first.other_core = arena_alloc(&arena, sizeof(first));
    *first.other_core = native(E_CORES, code, false);
    return first;
}

/* P-cores have two counters, and E-cores one. */
static int small_pmu(const struct plan_group *group)
{
    return group->counter_count > (group->core_kind == P_KIND ? 2U : 1U) ? -EINVAL : 0;
}

static struct plan schedule(const struct event_recipe *recipes, size_t count)
{
    struct plan plan = {.events = arena_alloc(&arena, count * sizeof(*plan.events)),
                        .event_count = count};
    struct event_request *requests = arena_alloc(&arena, count * sizeof(*requests));
    for (size_t i = 0; i < count; i++)
        plan.events[i].source = SOURCE_KERNEL;
    struct schedule schedule = {
        .plan = &plan, .arena = &arena, .recipes = recipes, .pmu = &hybrid, .try_group = small_pmu};
    assert_true(schedule_start(&schedule));
    schedule_kernel_events(&schedule, &(struct settings){.events = requests, .event_count = count});
    assert_true(plan_lay_out(&plan, &arena));
    return plan;
}

struct turn {
    uint64_t running_ns, count;
};

/* The first event's value for a thread of 10 ms, given each group's time and first count. */
static struct value value_of(const struct plan *plan, const struct turn turns[MOST_GROUPS])
{
    struct reading *reading = arena_alloc(&arena, reading_size(plan));
    for (size_t i = 0; i < plan->group_count && i < MOST_GROUPS; i++) {
        uint64_t *slots = reading->slots + plan->groups[i].first_slot;
        slots[GROUP_ENABLED_NS] = 10 * MS - i * 900;
        slots[GROUP_RUNNING_NS] = turns[i].running_ns;
        slots[GROUP_FIRST_COUNT] = turns[i].count;
    }
    return reading_value(plan, reading, OS_COLUMN_COUNT);
}

static void assert_value(struct value value, enum value_state state, uint64_t count)
{
    assert_int_equal(value.state, state);
    assert_int_equal(value.count, count);
}

static void the_kinds_add_up_to_an_exact_count(void **state)
{
    (void)state;
    struct plan plan = schedule((struct event_recipe[]){on_both_kinds(1)}, 1);
    assert_value(value_of(&plan, (struct turn[MOST_GROUPS]){{6 * MS, 6000}, {4 * MS - 9000, 1000}}),
                 VALUE_EXACT, 7000);
    assert_value(value_of(&plan, (struct turn[MOST_GROUPS]){{0, 0}, {10 * MS - 900, 1000}}),
                 VALUE_EXACT, 1000);
    assert_value(value_of(&plan, (struct turn[MOST_GROUPS]){{3 * MS, 3000}, {2 * MS, 500}}),
                 VALUE_ESTIMATED, 7000);
}

static void each_kind_is_scaled_to_its_own_time(void **state)
{
    (void)state;
    struct plan plan = schedule((struct event_recipe[]){on_both_kinds(1), on_both_kinds(2)}, 2);
    assert_int_equal(plan.group_count, 3);
    struct value value =
        value_of(&plan, (struct turn[MOST_GROUPS]){{6 * MS, 24000}, {2 * MS, 500}, {2 * MS, 0}});
    assert_value(value, VALUE_ESTIMATED, 25000);
    assert_int_equal(value.running_ns, 8 * MS);
}

static void an_event_that_one_kind_lacks_shows_its_coverage(void **state)
{
    (void)state;
    struct plan plan =
        schedule((struct event_recipe[]){native(P_CORES, 1, false), on_both_kinds(2)}, 2);
    struct value value = value_of(&plan, (struct turn[MOST_GROUPS]){{6 * MS, 6000}, {4 * MS, 0}});
    assert_value(value, VALUE_ESTIMATED, 10000);
    assert_int_equal(value.raw, 6000);
    assert_int_equal(value.running_ns, 6 * MS);
    value = value_of(&plan, (struct turn[MOST_GROUPS]){{0, 0}, {10 * MS - 900, 0}});
    assert_non_null(strstr(value.missing, "kind of core"));
}

static void an_event_of_one_kind_counts_only_there(void **state)
{
    (void)state;
    struct plan plan = schedule((struct event_recipe[]){native(P_CORES, 1, true)}, 1);
    assert_int_equal(plan.groups[1].core_kind, E_KIND);
    assert_value(value_of(&plan, (struct turn[MOST_GROUPS]){{6 * MS, 6000}, {4 * MS, 0}}),
                 VALUE_EXACT, 6000);
    assert_value(value_of(&plan, (struct turn[MOST_GROUPS]){{0, 0}, {10 * MS - 900, 0}}),
                 VALUE_EXACT, 0);
    /* Another user may have held the P-cores' PMU for the other half. */
    assert_int_equal(value_of(&plan, (struct turn[MOST_GROUPS]){{0, 0}, {5 * MS, 0}}).state,
                     VALUE_MISSING);
}

static void parts_on_one_kind_are_scaled_apart(void **state)
{
    (void)state;
    struct event_recipe first = native(E_CORES, 1, false);
    struct event_recipe second = native(E_CORES, 2, false);
    first.other_core = &second;
    struct plan plan = schedule(&first, 1);
    struct value value = value_of(&plan, (struct turn[MOST_GROUPS]){{8 * MS, 800}, {2 * MS, 20}});
    assert_value(value, VALUE_ESTIMATED, 1100);
    assert_int_equal(value.running_ns, 2 * MS);
    assert_int_equal(value_of(&plan, (struct turn[MOST_GROUPS]){{10 * MS, 800}}).state,
                     VALUE_MISSING);
}

static void a_part_that_starts_with_a_software_counter_keeps_its_kind(void **state)
{
    (void)state;
    struct event_recipe mixed = {{{.type = PERF_TYPE_SOFTWARE}, {.type = P_CORES, .config = 1}},
                                 .term_count = 2};
    struct plan plan =
        schedule((struct event_recipe[]){mixed, native(PERF_TYPE_SOFTWARE, 2, false)}, 2);
    assert_int_equal(plan.groups[plan.events[0].group].core_kind, P_KIND);
    assert_int_equal(plan.groups[plan.events[1].group].core_kind, 0);
}

static void add_pmu(const char *directory, const char *name, int type, const char *cpus_file)
{
    assert_int_equal(
        system(arena_printf(&arena, "cd %s && mkdir %s && cd %s && echo %d >type && echo 0-7 >%s",
                            directory, name, name, type, cpus_file)),
        0);
}

static void kinds_of_core_are_found_in_sysfs(void **state)
{
    (void)state;
    char directory[] = "/tmp/threadstat-pmus.XXXXXX";
    assert_non_null(mkdtemp(directory));
    struct machine_pmu pmu = {0};
    add_pmu(directory, "uncore_imc_0", 20, "cpumask");
    add_pmu(directory, "cpu_core", P_CORES, "cpus");
    machine_find_core_types(directory, &pmu);
    assert_int_equal(pmu.core_type_count, 0);
    add_pmu(directory, "cpu_atom", E_CORES, "cpus");
    machine_find_core_types(directory, &pmu);
    assert_int_equal(pmu.core_type_count, 2);
    assert_int_equal(1U << pmu.core_types[0] | 1U << pmu.core_types[1],
                     1U << P_CORES | 1U << E_CORES);
    assert_int_equal(system(arena_printf(&arena, "rm -r %s", directory)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kinds_add_up_to_an_exact_count),
        cmocka_unit_test(each_kind_is_scaled_to_its_own_time),
        cmocka_unit_test(an_event_that_one_kind_lacks_shows_its_coverage),
        cmocka_unit_test(an_event_of_one_kind_counts_only_there),
        cmocka_unit_test(parts_on_one_kind_are_scaled_apart),
        cmocka_unit_test(a_part_that_starts_with_a_software_counter_keeps_its_kind),
        cmocka_unit_test(kinds_of_core_are_found_in_sysfs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
