/* Choosing threads and their parts: `PATTERN` or `FIELD=PATTERN`. */
#ifndef THREADSTAT_FILTER_H
#define THREADSTAT_FILTER_H

#include "tools/model/model.h"

/* Zero-initialise for one that chooses everything. The texts must outlive it. */
struct filter {
    struct condition *conditions;
    size_t count;
};

/* All conditions must hold. */
void filter_add(struct filter *filter, const char *text);
/*
 * `part` is NULL for the thread itself, which passes any condition on parts. `filter` may be NULL.
 */
bool filter_accepts(const struct filter *filter, const struct thread *thread,
                    const struct part *part);
/* The breakdown that a condition such as `region=X` names. Only those parts of a thread count. */
enum breakdown filter_breakdown(const struct filter *filter);
/* Whether all conditions on parts are on those of this breakdown. */
bool filter_fits(const struct filter *filter, enum breakdown breakdown);
/* Whether it would accept any thread of the program. */
bool filter_admits(const struct filter *filter, const struct image *image);
/* The conditions as they were typed. */
void filter_describe(const struct filter *filter, struct text *text);
void filter_release(struct filter *filter);

#endif
