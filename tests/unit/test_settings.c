/* Keys, their values and where they come from. */
#include <fnmatch.h>
#include <signal.h>

#include "config/keys.h"
#include "config/scan.h"
#include "tests/unit/settings_fixture.h"

static void the_defaults_count_cycles_and_instructions(void **state)
{
    (void)state;
    assert_int_equal(load(NULL, ENVIRONMENT("THREADSTAT_EVENTS=", "THREADSTAT_CONFIG="), NULL), 0);
    assert_string_equal(selected(), "PAPI_TOT_CYC@default PAPI_TOT_INS@default "
                                    "ipc=PAPI_TOT_INS / PAPI_TOT_CYC");
    assert_int_equal(settings.engine, ENGINE_AUTO);
    assert_int_equal(settings.domain, DOMAIN_USER);
    assert_null(settings.output);
    assert_string_equal(settings.summary, "stderr");
    assert_true(settings.openmp && !settings.interval_ns && !settings.delay_ns && !settings.signal);
}

static void a_flag_beats_a_variable_beats_the_file(void **state)
{
    (void)state;
    write_file("a.ini", "events = A\noutput = file\nsummary = file\ndelay = 1s\nengine = papi");
    const char *flags[KEY_COUNT] = {0};
    flags[key_find("output")] = "flag";
    assert_int_equal(load(NULL,
                          ENVIRONMENT("THREADSTAT_CONFIG=a.ini", "THREADSTAT_OUTPUT=variable",
                                      "THREADSTAT_SUMMARY=~/variable", "THREADSTAT_EVENTS=B,C",
                                      "THREADSTAT_ENGINE=diesel", "THREADSTAT_DELAY=", "HOME=/h"),
                          flags),
                     1);
    assert_string_equal(complaints,
                        "THREADSTAT_ENGINE: bad engine 'diesel': expected auto, papi or kernel\n");
    assert_string_equal(settings.output, "flag");
    assert_string_equal(settings.summary, "/h/variable");
    assert_string_equal(selected(), "B C");
    assert_int_equal(settings.delay_ns, 1000000000);
    assert_int_equal(settings.engine, ENGINE_PAPI);
}

static void each_variable_is_named_for_its_key(void **state)
{
    (void)state;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        const char *rest = skip_prefix(keys[i].info.variable, "THREADSTAT_");
        assert_non_null(rest);
        assert_int_equal(key_find(rest), i);
    }
}

static void only_a_near_miss_of_a_variable_is_a_mistake(void **state)
{
    (void)state;
    assert_int_equal(
        load(NULL,
             ENVIRONMENT("THREADSTAT_RUN=1", "THREADSTAT_RUN_ID=1", "THREADSTAT_PLAN=1",
                         "THREADSTAT_PROCESS=1", "THREADSTAT_VERSION=1",
                         "THREADSTAT_GROUP=", "THREADSTAT_", "THREADSTAT_EVENT=A"),
             NULL),
        1);
    assert_string_equal(complaints,
                        "THREADSTAT_EVENT: unknown variable; did you mean THREADSTAT_EVENTS?\n");
}

static void times_need_a_unit_and_are_exact(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t ns;
    } good[] = {{"100ms", 100000000},
                {"1.5s", 1500000000},
                {".25 S", 250000000},
                {"7us", 7000},
                {"0.5min", 30000000000},
                {"2h", 7200000000000},
                {"1.0000000019999999999999s", 1000000001}};
    uint64_t ns = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(good); i++) {
        assert_int_equal(duration_parse(good[i].text, &ns), 0);
        assert_int_equal(ns, good[i].ns);
    }
    static const char *const bad[] = {
        "",       "100",   "ms", "-1s",         "1,5s",
        "1.2.3s", "1e3ms", ".s", "9999999999h", "99999999999999999999ns"};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_int_not_equal(duration_parse(bad[i], &ns), 0);
    assert_int_equal(load_ini("interval = 10us\ndelay = off"), 1);
    assert_contains(complaints, "the shortest interval is 1ms");
}

static void sizes_take_decimal_and_binary_units(void **state)
{
    (void)state;
    assert_int_equal(load_ini("max_size = 1.5 GB"), 0);
    assert_int_equal(settings.max_size_bytes, 1500000000);
    assert_int_equal(load_ini("max_size = 64k"), 0);
    assert_int_equal(settings.max_size_bytes, 65536);
    assert_int_equal(load_ini("max_size = off"), 0);
    assert_int_equal(settings.max_size_bytes, 0);
    assert_int_equal(load_ini("max_size = 100"), 1);
    assert_int_equal(load_ini("max_size = 3 parsecs"), 1);
    assert_int_equal(settings.max_size_bytes, 1000000000);
}

static void a_child_reads_the_settings_that_its_parent_packed(void **state)
{
    (void)state;
    assert_int_equal(load_ini("events = A, cpu_ns\ncollector = inside\nmax_size = 1MB\nmpi = off\n"
                              "functions = dgemm_, fftw*\nprofile = cpu/event=1,umask=2/\n"
                              "signal = USR2\n[metrics]\nm = A / B"),
                     0);
    char packed[1024];
    struct text text = TEXT_IN(packed);
    settings_pack(&settings, &(struct packer){.output = &text});
    settings = (struct settings){0};
    struct packer reader = {.input = packed, .arena = &arena};
    settings_pack(&settings, &reader);
    assert_false(reader.failed);
    assert_string_equal(selected(), "A B m=A / B");
    assert_int_equal(formula_input_count(settings.metrics[0].formula), 2);
    assert_int_equal(settings.collector, COLLECTOR_INSIDE);
    assert_int_equal(settings.max_size_bytes, 1000000);
    assert_true(settings.openmp && !settings.mpi && settings.signal == SIGUSR2);
    assert_string_equal(settings.functions.items[1], "fftw*");
    assert_string_equal(settings.profile, "cpu/event=1,umask=2/");
}

static int signal_named(const char *name)
{
    char ini[64];
    snprintf(ini, sizeof(ini), "signal = %s", name);
    return load_ini(ini) ? -1 : settings.signal;
}

static void only_signals_that_can_work_are_taken(void **state)
{
    (void)state;
    assert_int_equal(signal_named("USR2"), SIGUSR2);
    assert_int_equal(signal_named("sigusr1"), SIGUSR1);
    assert_int_equal(signal_named("PWR"), SIGPWR);
    assert_int_equal(signal_named("PWR"), SIGPWR);
    assert_int_equal(signal_named("12"), 12);
    assert_int_equal(signal_named("RTMIN+3"), SIGRTMIN + 3);
    assert_int_equal(signal_named("SIGRTMAX-1"), SIGRTMAX - 1);
    assert_int_equal(signal_named("off"), 0);
    static const char *const bad[] = {"KILL", "9",  "STOP", "SEGV",     "BUS",     "FPE", "ILL",
                                      "TRAP", "32", "65",   "RTMIN+99", "RTMIN-1", "SIG", "USR3"};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_int_equal(signal_named(bad[i]), -1);
}

static void stdout_is_not_taken_for_a_file_name(void **state)
{
    (void)state;
    assert_int_equal(load_ini("summary = stdout\noutput = NONE\nopenmp = No"), 1);
    assert_string_equal(settings.summary, "stderr");
    assert_string_equal(settings.output, "none");
    assert_false(settings.openmp);
}

static void exclude_beats_include(void **state)
{
    (void)state;
    assert_int_equal(load_ini("include = cc1*, l?\n  [gx]z*\nexclude = *plus"), 0);
    assert_true(settings_choose_program(&settings, "cc1"));
    assert_true(settings_choose_program(&settings, "ld"));
    assert_true(settings_choose_program(&settings, "gzip"));
    assert_false(settings_choose_program(&settings, "cc1plus"));
    assert_false(settings_choose_program(&settings, "lld"));
    assert_int_equal(load_ini("exclude = /bin/sh"), 1);
    assert_true(settings_choose_program(&settings, "anything"));
}

static void random_patterns_match_as_in_the_shell(void **state)
{
    (void)state;
    static const char *const pieces[] = {"a", "b", "c", "*", "?", "[ab]", "[!a]", "[a-c]", "[]-]"};
    unsigned seed = 1;
    for (int round = 0; round < 50000; round++) {
        char pattern[64], name[8] = "";
        struct text text = TEXT_IN(pattern);
        for (int i = rand_r(&seed) % 6; i > 0; i--)
            text_add(&text, pieces[(size_t)rand_r(&seed) % ARRAY_LENGTH(pieces)]);
        for (int i = rand_r(&seed) % 6; i > 0; i--)
            name[i - 1] = "abc-]"[rand_r(&seed) % 5];
        if (pattern_matches(pattern, name) != (fnmatch(pattern, name, 0) == 0))
            fail_msg("'%s' against '%s'", pattern, name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_count_cycles_and_instructions),
        cmocka_unit_test(a_flag_beats_a_variable_beats_the_file),
        cmocka_unit_test(each_variable_is_named_for_its_key),
        cmocka_unit_test(only_a_near_miss_of_a_variable_is_a_mistake),
        cmocka_unit_test(times_need_a_unit_and_are_exact),
        cmocka_unit_test(sizes_take_decimal_and_binary_units),
        cmocka_unit_test(a_child_reads_the_settings_that_its_parent_packed),
        cmocka_unit_test(only_signals_that_can_work_are_taken),
        cmocka_unit_test(stdout_is_not_taken_for_a_file_name),
        cmocka_unit_test(exclude_beats_include),
        cmocka_unit_test(random_patterns_match_as_in_the_shell),
    };
    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
