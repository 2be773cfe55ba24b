/* The finding that names the function whose cost grew most. */
#ifndef THREADSTAT_DIFF_GROWTH_H
#define THREADSTAT_DIFF_GROWTH_H

#include "tools/diff/comparison.h"

/* Adds nothing unless both sides have a profile, and a function clearly grew. */
void growth_add_finding(const struct comparison *comparison, struct findings *findings);

#endif
