#include "config/formula.h"

#include <math.h>
#include <string.h>

#include "config/scan.h"

/* Each level of parentheses can keep an argument, and the left of a sum and a product, waiting. */
enum { MAX_STACK = 3 * (FORMULA_MAX_NESTING + 1) + 1, MAX_EXPONENT = 400 };

enum operation {
    NUMBER,
    INPUT,
    NEGATE,
    ADD = '+',
    SUBTRACT = '-',
    MULTIPLY = '*',
    DIVIDE = '/',
    MAXIMUM = '>',
    MINIMUM = '<',
};

struct step {
    enum operation operation;
    int exponent;         /* a NUMBER is value * 10^exponent, so parsing needs no floating point */
    uint64_t value;       /* or the index of an INPUT */
    uint16_t start, stop; /* of an INPUT in the text */
};

struct formula {
    const char *text;
    const char *inputs[FORMULA_MAX_INPUTS];
    size_t input_count;
    size_t step_count;
    struct step steps[]; /* in postfix order */
};

struct parser {
    struct arena *arena;
    struct formula *formula;
    struct formula_error *error;
    const char *cursor;
};

static bool fail(struct parser *parser, const char *message)
{
    *parser->error =
        (struct formula_error){(size_t)(parser->cursor - parser->formula->text) + 1, message};
    return false;
}

static bool fail_for_memory(struct parser *parser)
{
    *parser->error = (struct formula_error){0, "out of memory"};
    return false;
}

static bool emit(struct parser *parser, struct step step)
{
    parser->formula->steps[parser->formula->step_count++] = step;
    return true;
}

static char peek(struct parser *parser)
{
    parser->cursor = skip_blanks(parser->cursor);
    return *parser->cursor;
}

static bool parser_start(struct parser *parser, const char *text)
{
    size_t length = strnlen(text, FORMULA_MAX_LENGTH + 1);
    if (length > FORMULA_MAX_LENGTH) {
        *parser->error = (struct formula_error){length, "a formula holds at most 4096 characters"};
        return false;
    }
    /* Every step uses up a character. */
    parser->formula =
        arena_alloc(parser->arena, sizeof(struct formula) + length * sizeof(struct step));
    parser->cursor = arena_strdup(parser->arena, text);
    if (!parser->formula || !parser->cursor)
        return fail_for_memory(parser);
    parser->formula->text = parser->cursor;
    return true;
}

static bool parse_number(struct parser *parser)
{
    struct step step = {.operation = NUMBER};
    bool in_fraction = false;
    for (; is_digit(*parser->cursor) || (*parser->cursor == '.' && !in_fraction);
         parser->cursor++) {
        if (*parser->cursor == '.') {
            in_fraction = true;
        } else if (step.value < UINT64_MAX / 10) {
            step.value = step.value * 10 + (uint64_t)(*parser->cursor - '0');
            step.exponent -= in_fraction;
        } else {
            step.exponent += !in_fraction;
        }
    }
    if (*parser->cursor == 'e' || *parser->cursor == 'E') {
        bool negative = *++parser->cursor == '-';
        parser->cursor += negative || *parser->cursor == '+';
        uint64_t exponent;
        if (!scan_unsigned(&parser->cursor, &exponent) || exponent > MAX_EXPONENT)
            return fail(parser, "expected an exponent of at most 400");
        step.exponent += negative ? -(int)exponent : (int)exponent;
    }
    return emit(parser, step);
}

static bool starts_number(const char *text)
{
    return is_digit(text[0]) || (text[0] == '.' && is_digit(text[1]));
}

/* The name is written from the cursor up to `stop`. */
static bool emit_input(struct parser *parser, const char *name, size_t length, const char *stop)
{
    struct formula *formula = parser->formula;
    size_t index = 0;
    while (index < formula->input_count &&
           (strncmp(formula->inputs[index], name, length) != 0 || formula->inputs[index][length]))
        index++;
    if (index == FORMULA_MAX_INPUTS)
        return fail(parser, "a formula holds at most 32 names");
    if (index == formula->input_count) {
        formula->inputs[formula->input_count++] = arena_strndup(parser->arena, name, length);
        if (!formula->inputs[index])
            return fail_for_memory(parser);
    }
    struct step step = {.operation = INPUT,
                        .value = index,
                        .start = (uint16_t)(parser->cursor - formula->text),
                        .stop = (uint16_t)(stop - formula->text)};
    parser->cursor = stop;
    return emit(parser, step);
}

static bool parse_quoted_name(struct parser *parser)
{
    const char *name = parser->cursor + 1;
    const char *closing = strchr(name, *parser->cursor == '{' ? '}' : *parser->cursor);
    if (!closing)
        return fail(parser, "this quoted name is never closed");
    if (closing == name)
        return fail(parser, "this quoted name is empty");
    return emit_input(parser, name, (size_t)(closing - name), closing + 1);
}

static bool parse_bare_name(struct parser *parser)
{
    const char *name = parser->cursor;
    const char *end = name;
    while (is_letter(*end) || is_digit(*end) || *end == ':' || *end == '.' || *end == '=')
        end++;
    size_t length = (size_t)(end - name);
    /* `task-clock` is surely one name, but no name with a hyphen starts like `PAPI_TOT_INS-`. */
    if (end[0] == '-' && is_letter(end[1]) && length > 1 && !memchr(name, '_', length)) {
        parser->cursor = end;
        return fail(parser, "put a name with a hyphen in quotes, or spaces around a minus");
    }
    return emit_input(parser, name, length, end);
}

static bool parse_chain(struct parser *parser, const char *operators, int nesting);

/* Parses `(a)`, or with MAXIMUM or MINIMUM `(a, b)`. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by FORMULA_MAX_NESTING */
static bool parse_parentheses(struct parser *parser, const enum operation *function, int nesting)
{
    if (nesting == FORMULA_MAX_NESTING)
        return fail(parser, "parentheses nest at most 32 deep");
    parser->cursor++;
    if (!parse_chain(parser, "+-", nesting + 1))
        return false;
    if (function) {
        if (peek(parser) != ',')
            return fail(parser, "expected an operator or ','");
        parser->cursor++;
        if (!parse_chain(parser, "+-", nesting + 1))
            return false;
        emit(parser, (struct step){.operation = *function});
    }
    if (peek(parser) != ')')
        return fail(parser, "expected an operator or ')'");
    parser->cursor++;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool parse_operand(struct parser *parser, int nesting)
{
    char next = peek(parser);
    if (skip_prefix(parser->cursor, "max(") || skip_prefix(parser->cursor, "min(")) {
        enum operation function = skip_prefix(parser->cursor, "max") ? MAXIMUM : MINIMUM;
        parser->cursor += strlen("max");
        return parse_parentheses(parser, &function, nesting);
    }
    if (starts_number(parser->cursor))
        return parse_number(parser);
    if (is_letter(next))
        return parse_bare_name(parser);
    if (is_quote(next) || next == '{')
        return parse_quoted_name(parser);
    if (next != '(')
        return fail(parser, "expected a number, a name or '('");
    return parse_parentheses(parser, NULL, nesting);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool parse_factor(struct parser *parser, int nesting)
{
    bool negated = false;
    while (peek(parser) == '-' || peek(parser) == '+')
        negated ^= *parser->cursor++ == '-';
    return parse_operand(parser, nesting) &&
           (!negated || emit(parser, (struct step){.operation = NEGATE}));
}

/* A sum of products, or a product of factors, as the two operators say. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool parse_chain(struct parser *parser, const char *operators, int nesting)
{
    for (char waiting = '\0';; waiting = *parser->cursor++) {
        if (!(operators[0] == '+' ? parse_chain(parser, "*/", nesting)
                                  : parse_factor(parser, nesting)))
            return false;
        if (waiting)
            emit(parser, (struct step){.operation = (enum operation)waiting});
        if (peek(parser) != operators[0] && peek(parser) != operators[1])
            return true;
    }
}

struct formula *formula_parse(struct arena *arena, const char *text, struct formula_error *error)
{
    struct parser parser = {.arena = arena, .error = error};
    if (!parser_start(&parser, text) || !parse_chain(&parser, "+-", 0))
        return NULL;
    if (!peek(&parser))
        return parser.formula;
    fail(&parser, peek(&parser) == ')' ? "this ')' closes nothing" : "expected one of + - * /");
    return NULL;
}

static bool parse_postfix_operand(struct parser *parser)
{
    if (starts_number(parser->cursor))
        return parse_number(parser);
    const char *stop = parser->cursor + 1;
    uint64_t index;
    if (*parser->cursor != 'N' || !scan_unsigned(&stop, &index) || index >= FORMULA_MAX_INPUTS)
        return fail(parser, "expected a number, an operator or one of N0 to N31");
    struct formula *formula = parser->formula;
    for (; formula->input_count <= index; formula->input_count++) {
        formula->inputs[formula->input_count] =
            arena_printf(parser->arena, "N%zu", formula->input_count);
        if (!formula->inputs[formula->input_count])
            return fail_for_memory(parser);
    }
    return emit_input(parser, formula->inputs[index], strlen(formula->inputs[index]), stop);
}

static bool parse_postfix(struct parser *parser)
{
    size_t height = 0;
    for (char next; (next = peek(parser));) {
        if (next == '|') {
            parser->cursor++;
        } else if (strchr("+-*/<>", next)) {
            if (height-- < 2)
                return fail(parser, "this operator lacks an operand");
            emit(parser, (struct step){.operation = (enum operation)next});
            parser->cursor++;
        } else if (++height > MAX_STACK) {
            return fail(parser, "too many operands wait for an operator");
        } else if (!parse_postfix_operand(parser)) {
            return false;
        }
    }
    return height == 1 || fail(parser, height ? "expected an operator" : "expected an operand");
}

struct formula *formula_parse_postfix(struct arena *arena, const char *text,
                                      struct formula_error *error)
{
    struct parser parser = {.arena = arena, .error = error};
    return parser_start(&parser, text) && parse_postfix(&parser) ? parser.formula : NULL;
}

size_t formula_input_count(const struct formula *formula)
{
    return formula->input_count;
}

const char *formula_input_name(const struct formula *formula, size_t index)
{
    return formula->inputs[index];
}

void formula_substitute(const struct formula *formula, const char *const *replacements,
                        struct text *text)
{
    size_t copied = 0;
    for (size_t i = 0; i < formula->step_count; i++) {
        const struct step *step = &formula->steps[i];
        if (step->operation != INPUT || !replacements[step->value])
            continue;
        text_add_bytes(text, formula->text + copied, step->start - copied);
        text_add(text, replacements[step->value]);
        copied = step->stop;
    }
    text_add(text, formula->text + copied);
}

void formula_write_postfix(const struct formula *formula, const char *const *inputs,
                           struct text *text)
{
    for (size_t i = 0; i < formula->step_count; i++) {
        const struct step *step = &formula->steps[i];
        if (step->operation == INPUT) {
            text_add(text, inputs[step->value]);
            continue;
        }
        if (step->operation == NUMBER) {
            text_add_unsigned(text, step->value);
            if (step->exponent) {
                text_add(text, "e");
                text_add_signed(text, step->exponent);
            }
        } else if (step->operation == NEGATE) {
            text_add(text, "0|1|-|*");
        } else {
            text_add_repeated(text, (char)step->operation, 1);
        }
        text_add(text, "|");
    }
}

bool formula_only_adds(const struct formula *formula)
{
    for (size_t i = 0; i < formula->step_count; i++) {
        if (formula->steps[i].operation != INPUT && formula->steps[i].operation != ADD)
            return false;
    }
    return formula->step_count == 2 * formula->input_count - 1;
}

static double number_value(const struct step *step)
{
    double scale = 1;
    for (int i = 0; step->value && i < (step->exponent < 0 ? -step->exponent : step->exponent); i++)
        scale *= 10;
    return step->exponent < 0 ? (double)step->value / scale : (double)step->value * scale;
}

static double apply(enum operation operation, double left, double right)
{
    switch (operation) {
    case ADD:
        return left + right;
    case SUBTRACT:
        return left - right;
    case MULTIPLY:
        return left * right;
    case MAXIMUM:
        return left > right ? left : right;
    case MINIMUM:
        return left < right ? left : right;
    default:
        return left / right;
    }
}

/* Not inlined, so that no arithmetic moves to where the program's traps are enabled. */
static __attribute__((noinline)) bool run_steps(const struct formula *formula, const double *inputs,
                                                double *result)
{
    double stack[MAX_STACK + 1] = {0};
    double *top = stack;
    for (size_t i = 0; i < formula->step_count; i++) {
        const struct step *step = &formula->steps[i];
        if (step->operation == NUMBER) {
            *++top = number_value(step);
        } else if (step->operation == INPUT) {
            *++top = inputs[step->value];
        } else if (step->operation == NEGATE) {
            *top = -*top;
        } else {
            top--;
            *top = apply(step->operation, top[0], top[1]);
        }
        if (!isfinite(*top))
            return false;
    }
    *result = *top + 0.0; /* no negative zero */
    return true;
}

/* feholdexcept and fesetenv would do this, but they would bring libm into the program. */
bool formula_evaluate(const struct formula *formula, const double *inputs, double *result)
{
#if defined(__x86_64__)
    const uint32_t all_masked = 0x1f80;
    uint32_t saved;
    __asm__ volatile("stmxcsr %0; ldmxcsr %1" : "=m"(saved) : "m"(all_masked) : "memory");
    bool finite = run_steps(formula, inputs, result);
    __asm__ volatile("ldmxcsr %0" : : "m"(saved) : "memory");
#else
    uint64_t control, status;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr; msr fpcr, xzr"
                     : "=r"(control), "=r"(status)
                     :
                     : "memory");
    bool finite = run_steps(formula, inputs, result);
    __asm__ volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(control), "r"(status) : "memory");
#endif
    return finite;
}
