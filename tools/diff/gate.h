/* --fail-if: `COUNT[@ROW]>LIMIT%` and `COUNT[@ROW]<-LIMIT%`. */
#ifndef THREADSTAT_DIFF_GATE_H
#define THREADSTAT_DIFF_GATE_H

#include "tools/diff/comparison.h"

struct gate_rule {
    const char *text;
    char *quantity_name;
    char *row_name; /* NULL for the total */
    bool on_fall;
    double limit; /* a fraction, negative for a fall */
};

/* Returns false after a message. */
bool gate_rule_parse(struct gate_rule *rule, const char *text);
void gate_rule_release(struct gate_rule *rule);

/* One rule, applied to one comparison. Set the first part, and zero the rest. */
struct gate {
    const struct gate_rule *rule;
    const struct comparison *comparison;
    bool names_new_side; /* in the verdict, since there are several */

    const struct pair *pair;
    const struct quantity *quantity;
    struct change change;
    bool failed;
    char *verdict;
};

/* Returns false after a message, if the rule cannot be judged. */
bool gate_judge(struct gate *gate);
void gate_release(struct gate *gate);

#endif
