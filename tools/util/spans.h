/* Ranges of addresses, such as a file's functions, and which of them holds an address. */
#ifndef THREADSTAT_SPANS_H
#define THREADSTAT_SPANS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct span {
    uint64_t start, size; /* one without a size holds only its start */
    uint64_t place;       /* of those with one start, the lowest is preferred */
    void *owner;
};

/* Zero-initialise, append the items and sort them. Free `items`. */
struct spans {
    struct span *items;
    size_t count;
    bool sorted;
};

void spans_sort(struct spans *spans);
/* Of the spans that start last, but not behind the address, the one that holds it, or NULL. */
const struct span *spans_find(const struct spans *spans, uint64_t address);

#endif
