/* The formats of `diff` and `compare`. docs/compare.md describes them. */
#ifndef THREADSTAT_DIFF_FORMATS_H
#define THREADSTAT_DIFF_FORMATS_H

#include "tools/diff/experiment.h"

#define NOISE_EXPLANATION "Values are means; noise is the 95% confidence interval of the change."

typedef void experiment_printer(const struct experiment *experiment, FILE *stream);

experiment_printer diff_print_table, diff_print_json, diff_print_csv;

#endif
