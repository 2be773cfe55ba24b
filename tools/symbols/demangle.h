/* Symbols as people write them. Free each result. */
#ifndef THREADSTAT_DEMANGLE_H
#define THREADSTAT_DEMANGLE_H

#include <stdbool.h>

/*
 * The function that a symbol belongs to. A compiler's copy or part of a function, such as
 * `solve.isra.0` or `solve._omp_fn.1`, gets the name of the function itself.
 */
char *demangle(const char *symbol, bool with_parameters);
/* The part of a symbol that `demangle` leaves out, or "". */
const char *symbol_suffix(const char *symbol);

#endif
