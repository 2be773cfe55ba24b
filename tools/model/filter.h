/* Choosing threads and regions: `PATTERN` or `FIELD=PATTERN`. */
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
/* `region` is NULL for the thread itself. `filter` may be NULL. */
bool filter_accepts(const struct filter *filter, const struct thread *thread,
                    const struct region *region);
/* Whether it would accept any thread of the program. */
bool filter_admits(const struct filter *filter, const struct image *image);
/* The conditions as they were typed. */
void filter_describe(const struct filter *filter, struct text *text);
void filter_release(struct filter *filter);

#endif
