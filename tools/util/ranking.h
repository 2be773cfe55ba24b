/* Ordering many things by a number, when perhaps only the first few are wanted. */
#ifndef THREADSTAT_RANKING_H
#define THREADSTAT_RANKING_H

#include "record/sums.h"

/* The key stands beside the pointer, so that sorting need not follow it. */
struct ranked {
    uint64_t key; /* lower ones come first */
    const void *item;
};

/* Missing values come last either way. Compare only whole values, or only others. */
uint64_t ranking_key(struct figure value, bool largest_first);

typedef int tie_breaker(const void *left_item, const void *right_item, void *context);

/* Puts the first `wanted` in order, or all if that is 0. The others follow in no order. */
void ranking_sort(struct ranked *items, size_t count, size_t wanted, tie_breaker *break_tie,
                  void *context);

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
