/*
 * Everything that `diff` or `compare` says, for the formats to print. `diff` has two sides and one
 * comparison. `compare` has a side for each command, or for each command and value.
 */
#ifndef THREADSTAT_DIFF_EXPERIMENT_H
#define THREADSTAT_DIFF_EXPERIMENT_H

#include "tools/diff/gate.h"
#include "tools/diff/scaling.h"

/* Set the first part, starting the request from REQUEST_DEFAULTS, and zero the rest. */
struct experiment {
    const char *subcommand;
    struct request request;
    struct gate_rule *rules;
    size_t rule_count;
    struct variable variable;
    struct side *sides; /* the first command with each value, then the second, and so on */
    size_t side_count;

    /* Each later command against the first; or, of a single command, each later value. */
    struct comparison *comparisons;
    size_t comparison_count;
    struct scaling *scalings; /* one for each command, if there is a variable */
    size_t scaling_count;
    struct gate *gates;
    size_t gate_count;
    struct findings findings;
};

/* Loads and compares the sides. Returns 0, or -1 after a message. */
int experiment_build(struct experiment *experiment);
/* Applies each rule to each comparison. Returns false after a message, and then keeps no gate. */
bool experiment_judge(struct experiment *experiment);
void experiment_release(struct experiment *experiment);

/* Whether a comparison's headline says something that no scaling table does. */
bool experiment_shows_headlines(const struct experiment *experiment);

#endif
