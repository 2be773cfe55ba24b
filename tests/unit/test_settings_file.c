/* INI files as people type them, and files that are none. */
#include <sys/stat.h>

#include "tests/unit/settings_fixture.h"

static void ways_of_typing_give_one_result(void **state)
{
    (void)state;
    static const char *const files[] = {
        "[threadstat]\nevents = A, p::B-C:u=1, d:k\nengine = papi\n[metrics]\nm = A / 2\n",
        "\xef\xbb\xbf[ThreadStat]\r\nEVENTS=A p::B-C:u=1 d:k\r\nEngine=PAPI\r\n[METRICS]\r\nm=A / "
        "2",
        "events: A,p::B-C:u=1,d:k,\rengine: papi\r[metrics]\rm: A / 2\r",
        "  [ threadstat ] ; c\n  events = A # B\n    p::B-C:u=1 ; E\n\n# F\n    d:k\n"
        "    engine = papi\t#c\n  [metrics]\n\tm = A /\n\t\t2 # half",
        "events = \"A, p::B-C:u=1 d:k\" # c\nengine = 'papi'\n[metrics]\nm = \"A / 2\"",
        "events = 'A', \"p::B-C:u=1\"; 'd:k'\nengine:papi\n[metrics]\nm = A / \\\n2",
        "events =\nA\np::B-C:u=1,\nd:k\nengine =\n  papi\n[metrics]\nm =\n A / 2",
        "events = A\nevents = p::B-C:u=1, a\n[metrics]\nm\xc2\xa0=\xc2\xa0"
        "A / 2\n"
        "[threadstat]\nevents = d:k\nengine = papi\nengine = papi\noutput =",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
        if (load_ini(files[i]) != 0)
            fail_msg("file %zu: %s", i, complaints);
        assert_string_equal(selected(), "A p::B-C:u=1 d:k m=A / 2");
        assert_int_equal(settings.engine, ENGINE_PAPI);
    }
}

static void a_value_keeps_what_only_looks_like_syntax(void **state)
{
    (void)state;
    assert_int_equal(load_ini("output = \"my # dir; 2\" # c\nsummary = it's#1=x ; c\n"
                              "events = cpu/event=0x3c,umask=1/u, A\n  cpu/event=1/"),
                     0);
    assert_string_equal(settings.output, "my # dir; 2");
    assert_string_equal(settings.summary, "it's#1=x");
    assert_string_equal(selected(), "cpu/event=0x3c,umask=1/u A cpu/event=1/");
}

static void random_layouts_keep_every_event(void **state)
{
    (void)state;
    static const char *const gaps[] = {",",           " ",          ", ",
                                       "\t",          ",\n",        "\n  ",
                                       "\r\n\t",      " # x, y\n ", " ; k = v\n\n ",
                                       "\nEvents = ", " \\\n",      "\n# c\n  "};
    for (unsigned round = 1; round <= 300; round++) {
        unsigned seed = round;
        char ini[16384], expected[8192];
        struct text file = TEXT_IN(ini), names = TEXT_IN(expected);
        text_add(&file, "events = ");
        for (int i = 0, count = 1 + rand_r(&seed) % SETTINGS_MAX_EVENTS; i < count; i++) {
            char name[32];
            snprintf(name, sizeof(name), rand_r(&seed) % 2 ? "PAPI_%d" : "p::E-%d:u=1", i);
            TEXT_ADD(&file, name, gaps[(size_t)rand_r(&seed) % (round % ARRAY_LENGTH(gaps) + 1)]);
            TEXT_ADD(&names, i ? " " : "", name);
        }
        assert_int_equal(load_ini(ini), 0);
        assert_string_equal(selected(), expected);
    }
}

static void a_long_line_stays_one_line(void **state)
{
    (void)state;
    static char ini[40000];
    struct text text = TEXT_IN(ini);
    text_add_repeated(&text, '#', 9000);
    text_add(&text, "engine = papi\n");
    text_add_repeated(&text, ' ', 9000);
    text_add(&text, "output");
    text_add_repeated(&text, ' ', 9000);
    text_add(&text, "= ");
    text_add_repeated(&text, 'x', 3000);
    text_add(&text, "\nbad = 1");
    assert_int_equal(load_ini(ini), 1);
    assert_contains(complaints, "a.ini:3: unknown key 'bad'");
    assert_int_equal(settings.engine, ENGINE_AUTO);
    assert_int_equal(strlen(settings.output), 3000);
}

/* Wherever the line is folded for inih, no blank, `;` or `%` may be lost. */
static void a_quoted_value_of_any_length_comes_through_whole(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 2000; round++) {
        char value[700] = "/", ini[1024];
        for (int i = 1, length = rand_r(&seed) % 690; i < length; i++)
            value[i] = " \t;#%=:[]x\\"[rand_r(&seed) % 11];
        snprintf(ini, sizeof(ini), "output =%*s\"%s\" ; c\nengine = papi", round % 250, "", value);
        assert_int_equal(load_ini(ini), 0);
        assert_string_equal(settings.output, value);
        assert_int_equal(settings.engine, ENGINE_PAPI);
    }
}

static void each_mistake_is_placed_and_costs_only_itself(void **state)
{
    (void)state;
    assert_int_equal(load_ini("stray\n"
                              "evnts = X\n"
                              "events = A\n"
                              "engine kernel\n"
                              "domain = \033[2J\n"
                              "delay = 1s\n"
                              "delay = 2s\n"
                              "[metric]\n"
                              "m = 1\n"
                              "[metrics\n"
                              "[metrics]\n"
                              "n = A +\n"
                              "engine = papi\n"
                              "o = A"),
                     9);
    assert_string_equal(
        complaints,
        "a.ini:1: expected 'key = value', not 'stray'\n"
        "a.ini:10: expected '[section]', not '[metrics'\n"
        "a.ini:2: unknown key 'evnts'; did you mean 'events'?\n"
        "a.ini:4: expected '=' after 'engine'\n"
        "a.ini:5: bad domain '?[2J': expected user or all\n"
        "a.ini:7: 'delay' is already set to '1s'\n"
        "a.ini:8: unknown section 'metric'; did you mean 'metrics'?\n"
        "a.ini:12: metric 'n': expected a number, a name or '(', at position 4 of 'A +'\n"
        "a.ini:13: 'engine' belongs in [threadstat], not in [metrics]\n");
    assert_string_equal(selected(), "A o=A");
    assert_int_equal(settings.delay_ns, 1000000000);
}

static void a_flood_of_mistakes_is_cut_short(void **state)
{
    (void)state;
    char ini[1024];
    struct text text = TEXT_IN(ini);
    for (int i = 0; i < 100; i++)
        text_add(&text, "prose\n");
    assert_int_equal(load_ini(ini), 100);
    assert_contains(complaints, "a.ini:21: more mistakes");
    assert_null(strstr(complaints, "a.ini:22"));
}

static void assert_refused(const char *path, const char *cause)
{
    assert_int_equal(load(path, NULL, NULL), 1);
    assert_contains(complaints, path);
    assert_contains(complaints, cause);
    assert_contains(selected(), "@default");
}

static void what_cannot_be_read_is_refused_with_the_cause(void **state)
{
    (void)state;
    assert_refused("absent.ini", "no such file");
    assert_refused(".", "directory");
    assert_refused("/dev/zero", "device");
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_refused("fifo", "no writer");
    write_bytes("wide.ini", "\0e\0v\0e\0n\0t\0s", 12);
    assert_refused("wide.ini", "UTF-16");
    assert_int_equal(load("/dev/null", NULL, NULL), 0);

    static char large[SETTINGS_MAX_FILE_SIZE + 1];
    memset(large, '\n', sizeof(large));
    write_bytes("large.ini", large, SETTINGS_MAX_FILE_SIZE);
    assert_int_equal(load("large.ini", NULL, NULL), 0);
    write_bytes("large.ini", large, sizeof(large));
    assert_refused("large.ini", "1 MiB");
}

static void a_pipe_is_read_to_its_end(void **state)
{
    (void)state;
    /* NOLINTNEXTLINE(cert-env33-c) */
    FILE *writer = popen("printf 'events = A'; sleep 0.05; echo B", "r");
    assert_non_null(writer);
    char path[32];
    snprintf(path, sizeof(path), "/dev/fd/%d", fileno(writer));
    assert_int_equal(load(path, NULL, NULL), 0);
    assert_int_equal(pclose(writer), 0);
    assert_string_equal(selected(), "AB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ways_of_typing_give_one_result),
        cmocka_unit_test(a_value_keeps_what_only_looks_like_syntax),
        cmocka_unit_test(random_layouts_keep_every_event),
        cmocka_unit_test(a_long_line_stays_one_line),
        cmocka_unit_test(a_quoted_value_of_any_length_comes_through_whole),
        cmocka_unit_test(each_mistake_is_placed_and_costs_only_itself),
        cmocka_unit_test(a_flood_of_mistakes_is_cut_short),
        cmocka_unit_test(what_cannot_be_read_is_refused_with_the_cause),
        cmocka_unit_test(a_pipe_is_read_to_its_end),
    };
    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
