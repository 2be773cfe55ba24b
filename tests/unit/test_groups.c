/* Groups and metrics, and the events that they bring. */
#include <sys/stat.h>

#include "config/columns.h"
#include "tests/unit/settings_fixture.h"

static int load_group(const char *name)
{
    char ini[128];
    snprintf(ini, sizeof(ini), "groups = %s", name);
    return load_ini(ini);
}

static void the_built_in_groups_are_sound_alone_and_together(void **state)
{
    (void)state;
    assert_int_equal(load_group("default ipc flops flips branch cache tlb stalls sched topdown"),
                     0);
    for (size_t i = 0; i < settings_group_count(); i++) {
        assert_true(strlen(settings_group(i)->description) > 10);
        assert_int_equal(load_group(settings_group(i)->name), 0);
        assert_string_equal(settings.events[0].group, settings_group(i)->name);
    }
}

static void the_rate_groups_give_times_a_count_and_a_rate(void **state)
{
    (void)state;
    static const char *const names[] = {"ipc", "flops", "flips"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        assert_int_equal(load_group(names[i]), 0);
        assert_int_equal(settings.os_columns_named, 1U << OS_WALL_NS | 1U << OS_CPU_NS);
        /* Six million in two seconds, or in two billion cycles. */
        double rate = 0;
        assert_true(formula_evaluate(settings.metrics[0].formula, (double[]){6e6, 2e9}, &rate));
        assert_true(rate == (i == 0 ? 0.003 : 3));
    }
}

static void the_users_choice_beats_a_groups(void **state)
{
    (void)state;
    assert_int_equal(load_ini("groups = Default\nevents = PAPI_TOT_INS\n[metrics]\nipc = 2"), 0);
    assert_string_equal(selected(), "PAPI_TOT_INS PAPI_TOT_CYC@default ipc=2");
}

static void os_columns_alone_ask_for_no_event(void **state)
{
    (void)state;
    assert_int_equal(load_ini("events = Minor_Faults"), 0);
    assert_string_equal(selected(), "");
    assert_int_equal(settings.os_columns_named, 1U << OS_MINOR_FAULTS);
}

static void a_group_file_is_found_beside_the_file_that_names_it(void **state)
{
    (void)state;
    assert_int_equal(mkdir("my sets", 0700), 0);
    write_file("my sets/outer one.ini", "events = A\ngroups = inner.ini");
    write_file("my sets/inner.ini", "events = B\ngroups = inner.ini\n[metrics]\nm = B / C");
    assert_int_equal(load_group("my sets/outer one.ini"), 0);
    assert_string_equal(selected(), "A@my sets/outer one.ini B@inner.ini C@inner.ini m=B / C");
}

static void a_bad_group_costs_only_itself(void **state)
{
    (void)state;
    write_file("g.ini", "events = A\nengine = papi");
    assert_int_equal(load_group("brnch, absent.ini g.ini"), 3);
    assert_contains(complaints, "a.ini:1: unknown group 'brnch'; did you mean 'branch'?");
    assert_contains(complaints, "a.ini:1: cannot read the group 'absent.ini': no such file");
    assert_contains(complaints, "g.ini:2: a group holds");
    assert_string_equal(selected(), "A@g.ini");
    assert_int_equal(settings.engine, ENGINE_AUTO);

    write_file("g.ini", "events = A\ngroups = ./g.ini");
    assert_int_equal(load_group("g.ini"), 1);
    assert_contains(complaints, "the limit is 64 groups");
}

static void a_metric_is_put_in_terms_of_counts(void **state)
{
    (void)state;
    assert_int_equal(load_ini("events = task-clock\n[metrics]\n"
                              "twice = 2 * Busy\nbusy = 'Task-Clock' / WALL_NS + extra"),
                     0);
    assert_string_equal(selected(),
                        "task-clock extra twice=2 * (\"task-clock\" / \"wall_ns\" + extra)"
                        " busy=\"task-clock\" / \"wall_ns\" + extra");
    assert_string_equal(formula_input_name(settings.metrics[0].formula, 1), "wall_ns");
}

static void braces_tie_events_and_share_modifiers(void **state)
{
    (void)state;
    assert_int_equal(load_ini("events = A,{B, cpu/x=1,y/,\n C:p}:u,mem:8/4:w,mem:16/4 {D}"), 0);
    assert_string_equal(selected(), "A B:u cpu/x=1,y/u C:p:u mem:8/4:w mem:16/4 D");
    static const unsigned together[] = {0, 1, 1, 1, 0, 0, 2};
    for (size_t i = 0; i < ARRAY_LENGTH(together); i++)
        assert_int_equal(settings.events[i].together, together[i]);

    assert_int_equal(load_ini("events = A}, {B {C"), 3);
    assert_contains(complaints, "never closed");
    assert_string_equal(selected(), "A B C");
}

static void definitions_keep_their_order_and_their_cpus(void **state)
{
    (void)state;
    write_file("g.ini", "[events]\nx = C\ny = D");
    assert_int_equal(
        load_ini("groups = g.ini\n[Events skx *zen*]\nx = A\n + 2 * B\n[events]\nX = B"), 0);
    assert_string_equal(selected(), "x y@g.ini");
    const struct event_request *x = &settings.events[0];
    assert_int_equal(x->definition_count, 2);
    assert_string_equal(x->definitions[0].cpus, "skx *zen*");
    assert_string_equal(x->definitions[0].formula, "A + 2 * B");
    assert_null(x->definitions[1].cpus);
    assert_false(x->defined_by_us);
}

static void a_bad_definition_costs_only_itself(void **state)
{
    (void)state;
    write_file("g.ini", "[events]\nx = A +\ncpu_ns = A\nslots = A\n"
                        "[events aaaaaaaaaa bbbbbbbbbb cccccccccc dddddddddd]\ny = A");
    assert_int_equal(load_group("topdown g.ini"), 4);
    assert_contains(complaints, "g.ini:2: event 'x': expected a number");
    assert_contains(complaints, "g.ini:3: event 'cpu_ns' has the name of an OS column");
    assert_contains(complaints, "g.ini:4: event 'slots' is already defined in topdown");
    assert_contains(complaints, "g.ini:5: a heading holds at most 49 characters");
    assert_null(settings_find_event(&settings, "y"));
}

static void a_likwid_group_gets_one_message(void **state)
{
    (void)state;
    write_file("L2.txt", "SHORT L2\r\n\r\nEVENTSET\r\nPMC0 L1D_REPLACEMENT\r\n\r\nMETRICS\r\n");
    assert_int_equal(load_group("L2.txt"), 1);
    assert_contains(complaints, "L2.txt: this is a LIKWID group; write");
}

static void metrics_that_cannot_stand_are_named(void **state)
{
    (void)state;
    assert_int_equal(load_ini("events = A\n[metrics]\np = q\nq = p\ncpu_ns = 1\nm = 1\nM = 2"), 4);
    assert_contains(complaints, "a.ini:3: metric 'p' is defined in a circle");
    assert_contains(complaints, "a.ini:5: metric 'cpu_ns' has the name of a count");
    assert_contains(complaints, "a.ini:7: metric 'M' is already defined");
    assert_string_equal(selected(), "A m=1");
}

static void what_is_past_a_limit_is_refused_once(void **state)
{
    (void)state;
    char ini[16384];
    struct text text = TEXT_IN(ini);
    for (int i = 0; i < 300; i++)
        text_add(&text, arena_printf(&arena, "events = E%d\n", i));
    text_add(&text, "[metrics]\n");
    for (int i = 0; i < 300; i++)
        text_add(&text, arena_printf(&arena, "m%d = E1\n", i));
    assert_int_equal(load_ini(ini), 2);
    assert_int_equal(settings.event_count, SETTINGS_MAX_EVENTS);
    assert_int_equal(settings.metric_count, SETTINGS_MAX_METRICS);

    text = TEXT_IN(ini);
    text_add(&text, "[metrics]\nm0 = 1\n");
    for (int i = 0; i < 60; i++)
        text_add(&text, arena_printf(&arena, "m%d = m%d + m%d\n", i + 1, i, i));
    assert_true(load_ini(ini) > 0);
    assert_contains(complaints, "at most 4096 characters");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_built_in_groups_are_sound_alone_and_together),
        cmocka_unit_test(the_rate_groups_give_times_a_count_and_a_rate),
        cmocka_unit_test(the_users_choice_beats_a_groups),
        cmocka_unit_test(os_columns_alone_ask_for_no_event),
        cmocka_unit_test(a_group_file_is_found_beside_the_file_that_names_it),
        cmocka_unit_test(a_bad_group_costs_only_itself),
        cmocka_unit_test(a_metric_is_put_in_terms_of_counts),
        cmocka_unit_test(braces_tie_events_and_share_modifiers),
        cmocka_unit_test(definitions_keep_their_order_and_their_cpus),
        cmocka_unit_test(a_bad_definition_costs_only_itself),
        cmocka_unit_test(a_likwid_group_gets_one_message),
        cmocka_unit_test(metrics_that_cannot_stand_are_named),
        cmocka_unit_test(what_is_past_a_limit_is_refused_once),
    };
    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
