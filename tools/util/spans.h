/* Ranges of addresses, such as a file's functions, and which of them holds an address. */
#ifndef THREADSTAT_SPANS_H
#define THREADSTAT_SPANS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct span {
    uint64_t start, size; /* one without a size holds only its start */
    uint64_t place;       /* for the order among those with one start */
    void *owner;
};

/* Zero-initialise, append all the items, and then sort them. Free `items`. */
struct spans {
    struct span *items;
    size_t count;
    bool sorted;
};

/* `preference` compares spans with one start, for qsort. The first that holds an address is found.
 */
void spans_sort(struct spans *spans, int (*preference)(const void *, const void *));
int spans_by_place(const void *left, const void *right);
/* Of the spans that start last, but not behind the address, the one that holds it, or NULL. */
const struct span *spans_find(const struct spans *spans, uint64_t address);

#endif
