/*
 * Runs the candidates in rounds: each once in a round, in a new random order. Whatever slows the
 * machine for a while then slows them all alike.
 */
#ifndef THREADSTAT_COMPARE_ROUNDS_H
#define THREADSTAT_COMPARE_ROUNDS_H

#include "tools/compare/candidate.h"

struct rounds {
    long warm_ups, repeats;
    bool shows_output;
    bool ignores_failure;
    /* Optional: called after the first timed round. It returns false after a message. */
    bool (*check)(void *context);
    void *context;
};

/* Returns false after a message. A request to end only stops it early. */
bool rounds_run(const struct rounds *rounds, struct candidate *candidates, size_t count);

#endif
