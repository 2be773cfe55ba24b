#include "tools/util/spans.h"

#include <stdlib.h>

#include "tools/util/ranking.h"

static int compare_latest_first(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;
    return a->start != b->start ? COMPARE(b->start, a->start) : COMPARE(a->place, b->place);
}

void spans_sort(struct spans *spans)
{
    if (spans->count)
        qsort(spans->items, spans->count, sizeof(*spans->items), compare_latest_first);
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
