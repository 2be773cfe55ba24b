/* Any text is either a formula that can be evaluated and rewritten, or has a placed mistake. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "config/formula.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct formula *formula, const struct formula_error *error,
                  const char *text)
{
    if (!formula) {
        if (!error->message || error->position < 1 || error->position > strlen(text) + 1)
            abort();
        return;
    }
    double inputs[FORMULA_MAX_INPUTS];
    for (size_t i = 0; i < formula_input_count(formula); i++)
        inputs[i] = (double)strlen(formula_input_name(formula, i)) - 1;
    double result = 0;
    if (formula_evaluate(formula, inputs, &result) && !isfinite(result))
        abort();

    char buffer[FORMULA_MAX_LENGTH + 1];
    struct text copy = TEXT_IN(buffer);
    formula_substitute(formula, (const char *[FORMULA_MAX_INPUTS]){NULL}, &copy);
    if (strcmp(buffer, text) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct formula_error error = {0};
    /* On the heap, where the sanitizer sees a read past the end. */
    char *text = strndup((const char *)data, size);
    if (text) {
        check(formula_parse(&arena, text, &error), &error, text);
        check(formula_parse_postfix(&arena, text, &error), &error, text);
    }
    free(text);
    arena_release(&arena);
    return 0;
}
