#include "tools/util/spans.h"

#include <stdlib.h>

#include "tools/util/cli.h"
#include "tools/util/ranking.h"

enum { DIGIT_BITS = 10, DIGIT_COUNT = 1 << DIGIT_BITS };

/* Inverted, so that the latest start comes first. */
static size_t digit_of(const struct span *span, unsigned shift)
{
    return ~span->start >> shift & (DIGIT_COUNT - 1);
}

static void copy_in_order_of_digit(struct span *to, const struct span *from, size_t count,
                                   unsigned shift)
{
    size_t next[DIGIT_COUNT + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[digit_of(&from[i], shift) + 1]++;
    for (size_t digit = 1; digit < DIGIT_COUNT; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[digit_of(&from[i], shift)]++] = from[i];
}

/* A radix sort. On a compiler's 200,000 functions, qsort takes as long as a small compilation. */
static void sort_latest_first(struct spans *spans)
{
    uint64_t differing_bits = 0;
    for (size_t i = 0; i < spans->count; i++)
        differing_bits |= spans->items[i].start ^ spans->items[0].start;
    struct span *spare = must_allocate(spans->count, sizeof(*spare));
    for (unsigned shift = 0; shift < 64 && differing_bits >> shift; shift += DIGIT_BITS) {
        copy_in_order_of_digit(spare, spans->items, spans->count, shift);
        struct span *unsorted = spans->items;
        spans->items = spare;
        spare = unsorted;
    }
    free(spare);
}

int spans_by_place(const void *left, const void *right)
{
    return COMPARE(((const struct span *)left)->place, ((const struct span *)right)->place);
}

void spans_sort(struct spans *spans, int (*preference)(const void *, const void *))
{
    sort_latest_first(spans);
    for (size_t first = 0, end = 0; first < spans->count; first = end) {
        while (end < spans->count && spans->items[end].start == spans->items[first].start)
            end++;
        if (end - first > 1)
            qsort(spans->items + first, end - first, sizeof(*spans->items), preference);
    }
    spans->sorted = true;
}

const struct span *spans_find(const struct spans *spans, uint64_t address)
{
    size_t first = 0;
    for (size_t end = spans->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (spans->items[middle].start > address)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t i = first; i < spans->count && spans->items[i].start == spans->items[first].start;
         i++) {
        const struct span *span = &spans->items[i];
        if (address == span->start || address - span->start < span->size)
            return span;
    }
    return NULL;
}
