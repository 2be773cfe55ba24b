/* For a program whose first argument names the function to run. */
#ifndef THREADSTAT_TESTS_SCENARIO_H
#define THREADSTAT_TESTS_SCENARIO_H

#include <string.h>

#include "base/array.h"
#include "tests/programs/work.h"

struct scenario {
    const char *name;
    void (*run)(void);
};

/* clang-format off */
#define SCENARIO(function) {#function, function}
/* clang-format on */

static inline int run_scenario(const struct scenario *scenarios, size_t count, int argc,
                               char **argv)
{
    CHECK(argc > 1);
    size_t chosen = 0;
    while (chosen < count && strcmp(scenarios[chosen].name, argv[1]) != 0)
        chosen++;
    CHECK(chosen < count);
    scenarios[chosen].run();
    return 0;
}

#endif
