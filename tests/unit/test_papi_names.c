/*
 * Names become the counters that PAPI and libpfm4 mean by them. libpfm4 can be told to assume any
 * CPU of this architecture, so the presets of many are checked on whichever machine this is.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include <cmocka.h>

#include "base/array.h"
#include "counters/papi_library.h"
#include "counters/papi_names.h"
#include "counters/perf_names.h"
#include "counters/reading.h"

enum { SKIPPED = 77 };

static struct arena arena;

/* What PAPI's documentation says that the preset is, for these counts of its natives. */
static double expected_value(const PAPI_event_info_t *info, const uint64_t *counts)
{
    double stack[64] = {(double)counts[0]};
    if (!strstr(info->derived, "FIX")) {
        double sign = strcmp(info->derived, "DERIVED_SUB") == 0 ? -1 : 1;
        for (unsigned i = 1; i < info->count && strcmp(info->derived, "DERIVED_CMPD") != 0; i++)
            stack[0] += sign * (double)counts[i];
        return stack[0];
    }
    size_t depth = 0;
    char *rest = arena_strdup(&arena, info->postfix);
    for (const char *word = NULL; (word = strsep(&rest, "|")) && *word;) {
        if (!strchr("+-*/", *word)) {
            stack[depth++] = *word == 'N' ? (double)counts[atoi(word + 1)] : atof(word);
            continue;
        }
        assert_true(depth >= 2);
        double right = stack[--depth];
        double *left = &stack[depth - 1];
        *left = *word == '+'   ? *left + right
                : *word == '-' ? *left - right
                : *word == '*' ? *left * right
                               : *left / right;
    }
    return stack[0];
}

/* What the kernel engine makes of the recipe. */
static struct value derived_value(const struct event_recipe *recipe, const uint64_t *counts)
{
    struct plan_event event = {
        .source = SOURCE_KERNEL, .term_count = recipe->term_count, .postfix = recipe->postfix};
    struct plan_group group = {(struct counter_spec *)recipe->terms,
                               .counter_count = recipe->term_count};
    struct plan plan = {.events = &event, .event_count = 1, .groups = &group, .group_count = 1};
    for (unsigned i = 0; i < recipe->term_count; i++)
        event.terms[i] = (uint8_t)i;
    assert_true(plan_lay_out(&plan, &arena));
    struct reading *reading = arena_alloc(&arena, reading_size(&plan));
    memcpy(reading->slots + group.first_slot + GROUP_FIRST_COUNT, counts,
           recipe->term_count * sizeof(*counts));
    return reading_value(&plan, reading, OS_COLUMN_COUNT);
}

static struct event_recipe recipe_of(const char *name)
{
    struct event_recipe recipe;
    struct name_match found = papi_names_find(&arena, name, &recipe);
    if (found.kind != NAME_COUNTER)
        fail_msg("%s: %s", name, found.problem ? found.problem : "unknown");
    return recipe;
}

static void check_preset(const PAPI_event_info_t *info)
{
    struct event_recipe recipe = recipe_of(info->symbol);
    assert_int_equal(recipe.term_count, info->count);
    uint64_t counts[EVENT_MAX_TERMS] = {1000000007};
    for (unsigned i = 0; i < info->count; i++) {
        struct event_recipe native = recipe_of(info->name[i]);
        assert_true(counter_spec_same_event(&recipe.terms[i], &native.terms[0]));
        if (i)
            counts[i] = counts[i - 1] / 5;
    }
    double expected = expected_value(info, counts);
    struct value value = derived_value(&recipe, counts);
    if (expected < 0 ? value.state != VALUE_MISSING : value.count != (uint64_t)expected)
        fail_msg("%s is %llu, not %.0f", info->symbol, (unsigned long long)value.count, expected);
}

static bool check_every_preset(void)
{
    size_t checked = 0;
    for (int index = 0; index < PAPI_MAX_PRESET_EVENTS; index++) {
        PAPI_event_info_t info;
        if (papi.PAPI_get_event_info(PAPI_PRESET_MASK | index, &info) != PAPI_OK || !info.count)
            continue;
        check_preset(&info);
        checked++;
    }
    return checked > 0;
}

static bool check_skylake_masks(void)
{
    struct event_recipe missed = recipe_of("MEM_LOAD_RETIRED:L1_MISS");
    assert_int_equal(missed.terms[0].config & 0xffff, 0x08d1);
    assert_false(missed.domain_given);

    struct event_recipe stalls = recipe_of("UOPS_ISSUED:ANY:c=2:i=1");
    assert_int_equal(stalls.terms[0].config & 0xff80ffff, 0x0280010e);

    struct event_recipe in_kernel = recipe_of("INST_RETIRED:ANY_P:k=1:u=0");
    assert_true(in_kernel.domain_given && in_kernel.terms[0].exclude_user);
    assert_false(in_kernel.terms[0].exclude_kernel);

    struct event_recipe unused;
    struct name_match wrong = papi_names_find(&arena, "MEM_LOAD_RETIRED:NO_SUCH_MASK", &unused);
    assert_int_equal(wrong.kind, NAME_UNKNOWN);
    assert_non_null(strstr(wrong.problem, "masks"));

    assert_int_equal(recipe_of("PAPI_TOT_INS").terms[0].config & 0xff, 0xc0);
    assert_int_equal(recipe_of("PAPI_TOT_CYC").terms[0].config & 0xff, 0x3c);
    return true;
}

/* PAPI starts once in a process, so each CPU gets a child. Returns false if PAPI lacks the CPU. */
static bool check_on_cpu(const char *cpu, bool (*check)(void))
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        if (cpu)
            setenv("LIBPFM_FORCE_PMU", cpu, 1);
        _exit(!papi_library_load(NULL) && !papi.cpu_problem && check() ? 0 : SKIPPED);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (!WIFEXITED(status) || (WEXITSTATUS(status) && WEXITSTATUS(status) != SKIPPED))
        fail_msg("failed for %s", cpu ? cpu : "this CPU");
    return WEXITSTATUS(status) == 0;
}

static void every_preset_of_many_cpus_is_as_papi_defines_it(void **state)
{
    (void)state;
    static const char *const cpus[] = {NULL,
                                       "snb_ep",
                                       "ivb_ep",
                                       "hsw_ep",
                                       "bdw_ep",
                                       "skx",
                                       "icx",
                                       "spr",
                                       "knl",
                                       "arm_ac57",
                                       "arm_v1",
                                       "arm_a64fx",
                                       "amd64_fam17h_zen2",
                                       "amd64_fam19h_zen3",
                                       "amd64_fam19h_zen4"};
    size_t known = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(cpus); i++)
        known += check_on_cpu(cpus[i], check_every_preset);
    print_message("PAPI offers presets here for %zu CPUs\n", known);
    if (!known)
        skip();
}

static void masks_and_modifiers_reach_the_counter(void **state)
{
    (void)state;
    if (!check_on_cpu("skx", check_skylake_masks)) {
        print_message("PAPI cannot assume a Skylake CPU here\n");
        skip();
    }
}

static void presets_fall_back_on_the_right_generic_events(void **state)
{
    (void)state;
    static const struct {
        const char *preset;
        uint64_t config;
    } pairs[] = {{"PAPI_TOT_CYC", PERF_COUNT_HW_CPU_CYCLES},
                 {"PAPI_TOT_INS", PERF_COUNT_HW_INSTRUCTIONS},
                 {"PAPI_BR_MSP", PERF_COUNT_HW_BRANCH_MISSES}};
    for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++) {
        struct event_recipe recipe;
        assert_true(perf_names_find(perf_names_equivalent(pairs[i].preset)->perf_name, &recipe));
        assert_int_equal(recipe.terms[0].type, PERF_TYPE_HARDWARE);
        assert_int_equal(recipe.terms[0].config, pairs[i].config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_preset_of_many_cpus_is_as_papi_defines_it),
        cmocka_unit_test(masks_and_modifiers_reach_the_counter),
        cmocka_unit_test(presets_fall_back_on_the_right_generic_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
