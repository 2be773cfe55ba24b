/* CPUs with several kinds of core, which the emulator cannot show. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "counters/kernel.h"
#include "counters/machine.h"
#include "counters/reading.h"
#include "counters/schedule.h"

enum { MS = 1000000, P_CORES = 4, E_CORES = 10 };

static const struct event_recipe generic = {
    {{.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS}}, .term_count = 1};
static const struct event_recipe native = {{{.type = P_CORES, .config = 0x8d1}}, .term_count = 1};

static struct arena arena;

static int new_kernel(const struct plan *plan, const struct plan_group *group)
{
    (void)plan, (void)group;
    return 0;
}

/* Before 5.13, a generic event cannot name a kind of core. */
static int old_kernel(const struct plan *plan, const struct plan_group *group)
{
    (void)plan;
    return group->on_each_core_type ? -EINVAL : 0;
}

static struct plan schedule_two(struct event_recipe first, struct event_recipe second,
                                int (*kernel)(const struct plan *, const struct plan_group *))
{
    struct plan plan = {.events = arena_alloc(&arena, 2 * sizeof(*plan.events)),
                        .event_count = 2,
                        .groups = arena_alloc(&arena, 3 * sizeof(*plan.groups)),
                        .core_types = {P_CORES, E_CORES},
                        .core_type_count = 2};
    plan.events[0].source = plan.events[1].source = SOURCE_KERNEL;
    struct event_recipe recipes[] = {first, second};
    schedule_kernel_events(&(struct schedule){&plan, &arena, recipes, kernel, {false}},
                           &(struct settings){0});
    assert_true(plan_lay_out(&plan, &arena));
    return plan;
}

static void generic_events_open_on_each_kind_and_native_ones_apart(void **state)
{
    (void)state;
    for (size_t place = 0; place < 2; place++) {
        struct plan plan = place ? schedule_two(native, generic, new_kernel)
                                 : schedule_two(generic, native, new_kernel);
        assert_true(plan.groups[plan.events[place].group].on_each_core_type);
        assert_false(plan.groups[plan.events[!place].group].on_each_core_type);
        assert_int_equal(plan.descriptor_count, 3);
    }
}

/* The first event's value, for a thread of 10 ms with these times and counts on each kind. */
static struct value value_of(const struct plan *plan, uint64_t p_ns, uint64_t p_count,
                             uint64_t e_ns, uint64_t e_count)
{
    struct reading *reading = arena_alloc(&arena, reading_size(plan));
    uint64_t *slots = reading->slots + plan->groups[0].first_slot;
    slots[GROUP_ENABLED_NS] = 10 * MS;
    slots[GROUP_RUNNING_NS] = p_ns;
    slots[GROUP_FIRST_COUNT] = p_count;
    if (plan->groups[0].on_each_core_type)
        kernel_add_core_type(slots, (uint64_t[]){10 * MS + 900, e_ns, e_count}, 1);
    return reading_value(plan, reading, OS_COLUMN_COUNT);
}

static void the_kinds_add_up_to_an_exact_count(void **state)
{
    (void)state;
    struct plan plan = schedule_two(generic, native, new_kernel);
    struct value value = value_of(&plan, 6 * MS, 6000, 4 * MS - 900, 1000);
    assert_int_equal(value.state, VALUE_EXACT);
    assert_int_equal(value.count, 7000);
    assert_int_equal(value_of(&plan, 0, 0, 10 * MS, 1000).count, 1000);
    assert_int_equal(value_of(&plan, 3 * MS, 3000, 2 * MS, 500).state, VALUE_ESTIMATED);
}

static void a_count_from_one_kind_shows_its_coverage(void **state)
{
    (void)state;
    const struct plan plans[] = {schedule_two(native, native, new_kernel),
                                 schedule_two(generic, generic, old_kernel)};
    for (size_t i = 0; i < 2; i++) {
        struct value value = value_of(&plans[i], 6 * MS, 6000, 0, 0);
        assert_int_equal(value.state, VALUE_ESTIMATED);
        assert_int_equal(value.raw, 6000);
        assert_int_equal(value.running_ns, 6 * MS);
        assert_int_equal(value.enabled_ns, 10 * MS);
        assert_int_equal(value_of(&plans[i], 0, 0, 0, 0).state, VALUE_MISSING);
    }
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
    uint32_t types[PLAN_MAX_CORE_TYPES] = {0};
    add_pmu(directory, "uncore_imc_0", 20, "cpumask");
    add_pmu(directory, "cpu_core", P_CORES, "cpus");
    assert_int_equal(machine_core_types(directory, types, PLAN_MAX_CORE_TYPES), 0);
    add_pmu(directory, "cpu_atom", E_CORES, "cpus");
    assert_int_equal(machine_core_types(directory, types, PLAN_MAX_CORE_TYPES), 2);
    assert_int_equal(1U << types[0] | 1U << types[1], 1U << P_CORES | 1U << E_CORES);
    assert_int_equal(system(arena_printf(&arena, "rm -r %s", directory)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generic_events_open_on_each_kind_and_native_ones_apart),
        cmocka_unit_test(the_kinds_add_up_to_an_exact_count),
        cmocka_unit_test(a_count_from_one_kind_shows_its_coverage),
        cmocka_unit_test(kinds_of_core_are_found_in_sysfs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
