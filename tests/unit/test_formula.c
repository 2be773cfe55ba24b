#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/array.h"
#include "config/formula.h"

static struct arena arena;
static struct formula_error error;

static double value_of(const struct formula *formula, const double *inputs)
{
    double result = 0;
    assert_non_null(formula);
    return formula_evaluate(formula, inputs, &result) ? result : NAN;
}

static void arithmetic_follows_the_usual_rules(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"1+2*3", 7},  {"(1+2)*3", 9}, {"8-3-2", 3},       {"8/4/2", 1},
        {"-2*-3", 6},  {"--2", 2},     {"2- -1", 3},       {" .5 + 1.25 ", 1.75},
        {"1e3", 1000}, {"25E-1", 2.5}, {"0.1", 0.1},       {"0e400", 0},
        {"a-b", 3},    {"b_1-a_1", 3}, {"a / b + a", 7.5}, {"100000000000000000000", 1e20}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        double value = value_of(formula_parse(&arena, cases[i].text, &error), (double[]){5, 2});
        if (value != cases[i].value)
            fail_msg("%s gave %g", cases[i].text, value);
    }
}

static void max_and_min_take_two_arguments(void **state)
{
    (void)state;
    const double inputs[] = {5, 2};
    assert_true(
        value_of(formula_parse(&arena, "2 * max(0 - a, b - 9) + MIN(a, b)", &error), inputs) == -8);
    assert_true(value_of(formula_parse(&arena, "max / min", &error), inputs) == 2.5);
    assert_null(formula_parse(&arena, "max(1)", &error));
    assert_null(formula_parse(&arena, "max(1, 2, 3)", &error));
}

static void a_formula_keeps_its_value_in_papis_notation(void **state)
{
    (void)state;
    const struct formula *formula = formula_parse(&arena, "-a * 1.25e1 + max(b, 0.5) / 4", &error);
    char postfix[200];
    struct text text = TEXT_IN(postfix);
    formula_write_postfix(formula, (const char *[]){"N1|", "N0|N1|+|"}, &text);
    assert_true(value_of(formula_parse_postfix(&arena, postfix, &error), (double[]){6, 2}) == -23);
}

static void names_are_listed_once_without_their_quotes(void **state)
{
    (void)state;
    struct formula *formula = formula_parse(
        &arena, "\"task-clock\" / {perf::A-B:u=1} + 'task-clock' * INST.ANY:c=1", &error);
    assert_non_null(formula);
    assert_int_equal(formula_input_count(formula), 3);
    assert_string_equal(formula_input_name(formula, 0), "task-clock");
    assert_string_equal(formula_input_name(formula, 1), "perf::A-B:u=1");
    assert_string_equal(formula_input_name(formula, 2), "INST.ANY:c=1");

    char buffer[100];
    struct text text = TEXT_IN(buffer);
    formula_substitute(formula, (const char *[]){"x", NULL, "(y)"}, &text);
    assert_string_equal(buffer, "x / {perf::A-B:u=1} + x * (y)");
}

static void a_mistake_has_its_position(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t position;
        const char *words;
    } cases[] = {{"", 1, "expected a number"},
                 {"a +", 4, "expected a number"},
                 {"(a", 3, "')'"},
                 {"a)", 2, "closes nothing"},
                 {"a b", 3, "+ - * /"},
                 {"1 + \"a", 5, "never closed"},
                 {"''", 1, "empty"},
                 {"1e", 3, "exponent"},
                 {"1,5", 2, "+ - * /"},
                 {"2 ^ 3", 3, "+ - * /"},
                 {"1 / task-clock", 9, "in quotes"},
                 {"perf::TASK-CLOCK", 11, "in quotes"}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_null(formula_parse(&arena, cases[i].text, &error));
        if (error.position != cases[i].position || !strstr(error.message, cases[i].words))
            fail_msg("%s: %s at %zu", cases[i].text, error.message, error.position);
    }
}

static void what_has_no_finite_value_is_missing(void **state)
{
    (void)state;
    static const char *const texts[] = {"a / 0", "0 / 0", "1 / (1 / 0)", "a + 0 * b",
                                        "1e300 * 1e300"};
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        assert_true(isnan(value_of(formula_parse(&arena, texts[i], &error), (double[]){1, NAN})));
}

static void the_floating_point_state_is_left_alone(void **state)
{
    (void)state;
    double result = 0;
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    int traps = fegetexcept();
    bool finite = formula_evaluate(formula_parse(&arena, "0.1 / 3 / 0", &error), NULL, &result);
    int traps_after = fegetexcept();
    int raised = fetestexcept(FE_ALL_EXCEPT);
    fedisableexcept(FE_ALL_EXCEPT);
    assert_false(finite);
    assert_int_equal(traps_after, traps);
    assert_int_equal(raised, 0);
}

static struct formula *parse_nested(size_t depth)
{
    char buffer[1024];
    struct text text = TEXT_IN(buffer);
    for (size_t i = 0; i < depth; i++)
        text_add(&text, "1+1*(");
    text_add(&text, "1+1*1");
    text_add_repeated(&text, ')', depth);
    return formula_parse(&arena, buffer, &error);
}

static void the_limits_are_exact(void **state)
{
    (void)state;
    assert_true(value_of(parse_nested(FORMULA_MAX_NESTING), NULL) == FORMULA_MAX_NESTING + 2);
    assert_null(parse_nested(FORMULA_MAX_NESTING + 1));

    char buffer[FORMULA_MAX_LENGTH + 2];
    struct text text = TEXT_IN(buffer);
    for (unsigned i = 0; i < FORMULA_MAX_INPUTS; i++) {
        text_add(&text, "+x");
        text_add_unsigned(&text, i);
    }
    assert_non_null(formula_parse(&arena, buffer, &error));
    text_add(&text, "+y");
    assert_null(formula_parse(&arena, buffer, &error));

    text = TEXT_IN(buffer);
    text_add_repeated(&text, '-', FORMULA_MAX_LENGTH - 1);
    text_add(&text, "1");
    assert_true(value_of(formula_parse(&arena, buffer, &error), NULL) == -1);
    text_add(&text, "1");
    assert_null(formula_parse(&arena, buffer, &error));
}

static void postfix_inputs_are_numbered_as_papi_numbers_them(void **state)
{
    (void)state;
    struct formula *formula = formula_parse_postfix(&arena, "N2|N0|-|4|*|", &error);
    assert_true(value_of(formula, (double[]){1, NAN, 10}) == 36);
    assert_int_equal(formula_input_count(formula), 3);
    assert_string_equal(formula_input_name(formula, 1), "N1");

    static const char *const bad[] = {"", "N0|+|", "N0|N1|", "N32|", "N0|#|*|", "N|"};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_null(formula_parse_postfix(&arena, bad[i], &error));
}

struct generator {
    unsigned seed;
    struct text infix, postfix;
};

static const double generated_inputs[] = {3, 0, 1e9 + 7};

/* Writes a random tree, with only the parentheses that it needs, and returns its value. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static double generate(struct generator *generator, int depth, int least_strength)
{
    int choice = rand_r(&generator->seed) % (depth ? 6 : 2);
    if (choice < 2) {
        int number = rand_r(&generator->seed) % (choice ? 3 : 10);
        const char word[] = {'N', (char)('0' + number), '\0'};
        text_add(&generator->infix, word + !choice);
        TEXT_ADD(&generator->postfix, word + !choice, "|");
        return choice ? generated_inputs[number] : number;
    }
    const char sign[] = {"+-*/"[choice - 2], '\0'};
    int strength = choice / 2;
    text_add(&generator->infix, strength < least_strength ? "(" : "");
    double left = generate(generator, depth - 1, strength);
    TEXT_ADD(&generator->infix, " ", sign, " ");
    double right = generate(generator, depth - 1, strength + 1);
    text_add(&generator->infix, strength < least_strength ? ")" : "");
    TEXT_ADD(&generator->postfix, sign, "|");
    double results[] = {left + right, left - right, left * right, left / right};
    return isfinite(results[choice - 2]) ? results[choice - 2] : NAN;
}

static bool same(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static void random_trees_have_one_value_in_both_notations(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 3000; seed++) {
        char infix[1024], postfix[1024];
        struct generator generator = {seed, TEXT_IN(infix), TEXT_IN(postfix)};
        double expected = generate(&generator, 6, 0);
        struct formula *formula = formula_parse(&arena, infix, &error);
        assert_non_null(formula);
        double inputs[ARRAY_LENGTH(generated_inputs)];
        for (size_t i = 0; i < formula_input_count(formula); i++)
            inputs[i] = generated_inputs[formula_input_name(formula, i)[1] - '0'];
        if (!same(value_of(formula, inputs), expected) ||
            !same(value_of(formula_parse_postfix(&arena, postfix, &error), generated_inputs),
                  expected))
            fail_msg("seed %u: %s is not %g", seed, infix, expected);
        arena_release(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_follows_the_usual_rules),
        cmocka_unit_test(max_and_min_take_two_arguments),
        cmocka_unit_test(a_formula_keeps_its_value_in_papis_notation),
        cmocka_unit_test(names_are_listed_once_without_their_quotes),
        cmocka_unit_test(a_mistake_has_its_position),
        cmocka_unit_test(what_has_no_finite_value_is_missing),
        cmocka_unit_test(the_floating_point_state_is_left_alone),
        cmocka_unit_test(the_limits_are_exact),
        cmocka_unit_test(postfix_inputs_are_numbered_as_papi_numbers_them),
        cmocka_unit_test(random_trees_have_one_value_in_both_notations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
