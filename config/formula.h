/* Arithmetic over named inputs: users' metrics and PAPI's derived presets. */
#ifndef THREADSTAT_FORMULA_H
#define THREADSTAT_FORMULA_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/text.h"

enum { FORMULA_MAX_INPUTS = 32, FORMULA_MAX_NESTING = 32, FORMULA_MAX_LENGTH = 4096 };

struct formula;

struct formula_error {
    size_t position;     /* in the text, counted from 1 */
    const char *message; /* static */
};

/* Both return NULL and fill `error` if the text is no formula, or with position 0 on no memory. */
struct formula *formula_parse(struct arena *arena, const char *text, struct formula_error *error);
/* PAPI's notation, such as `N0|N1|+|4|*|`. Input i is `Ni`, up to the highest that appears. */
struct formula *formula_parse_postfix(struct arena *arena, const char *text,
                                      struct formula_error *error);

/* The distinct names in the formula, in order of first use. */
size_t formula_input_count(const struct formula *formula);
const char *formula_input_name(const struct formula *formula, size_t index);

/* Adds the formula's text with `replacements[i]` for input i. NULL leaves an input as written. */
void formula_substitute(const struct formula *formula, const char *const *replacements,
                        struct text *text);

/* Adds the formula in PAPI's notation, with `inputs[i]`, which is in that notation, for input i. */
void formula_write_postfix(const struct formula *formula, const char *const *inputs,
                           struct text *text);

/* Whether it is the plain sum of its inputs, or a lone one. */
bool formula_only_adds(const struct formula *formula);

/*
 * `inputs` has one value for each input, NAN for a missing one. Returns false if there is no
 * finite result: an input is missing, or it divides by zero. Async-signal-safe, and raises no
 * floating-point exception that a program may have chosen to trap.
 */
bool formula_evaluate(const struct formula *formula, const double *inputs, double *result);

#endif
