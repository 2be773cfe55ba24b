/* Applying all the rules for findings to one run. */
#ifndef THREADSTAT_RULES_H
#define THREADSTAT_RULES_H

#include "tools/findings/rule.h"

/* Call it before the model takes lines. `filter` may be NULL. */
struct rules *rules_attach(struct model *model, const struct filter *filter);
/* Adds the findings about the program, and then those about the counts. */
void rules_apply(struct rules *rules, const struct evidence *evidence, struct findings *findings);
/* `rules` may be NULL. */
void rules_free(struct rules *rules);

#endif
