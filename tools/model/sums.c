#include "tools/model/sums.h"

#include <stdlib.h>

#include "tools/util/cli.h"

struct count counts_get(const struct counts *counts, size_t column)
{
    return column < counts->size ? counts->items[column] : (struct count){0};
}

struct count *counts_at(struct counts *counts, size_t column)
{
    if (column >= counts->size) {
        counts->items = must_extend(counts->items, counts->size, column + 1, sizeof(struct count));
        counts->size = column + 1;
    }
    return &counts->items[column];
}

static size_t used_size(const struct counts *counts)
{
    size_t size = counts->size;
    while (size && !counts->items[size - 1].present)
        size--;
    return size;
}

struct counts counts_copy(const struct counts *counts)
{
    size_t size = used_size(counts);
    struct counts copy = {must_allocate(size, sizeof(struct count)), size};
    for (size_t i = 0; i < size; i++)
        copy.items[i] = counts->items[i];
    return copy;
}

void counts_add(struct counts *sum, const struct counts *other)
{
    for (size_t i = 0; i < sum->size; i++) {
        struct count *count = &sum->items[i];
        struct count more = counts_get(other, i);
        count->present = count->present && more.present &&
                         !__builtin_add_overflow(count->value, more.value, &count->value);
        count->marks |= more.marks;
        if (more.uncovered > count->uncovered)
            count->uncovered = more.uncovered;
    }
}

static void widen(struct sums *sums, size_t size)
{
    if (size > sums->size) {
        sums->columns = must_extend(sums->columns, sums->size, size, sizeof(*sums->columns));
        sums->size = (uint16_t)size;
    }
}

void sums_add(struct sums *sums, const struct counts *counts)
{
    size_t size = used_size(counts);
    widen(sums, size);
    sums->members++;
    for (size_t column = 0; column < size; column++)
        column_sum_add(&sums->columns[column], counts->items[column]);
}

void sums_merge(struct sums *sums, const struct sums *other)
{
    widen(sums, other->size);
    sums_merge_in_place(sums, other);
}

void sums_mark(struct sums *sums, size_t column, unsigned marks)
{
    widen(sums, column + 1);
    sums->columns[column].marks |= (uint8_t)marks;
}

void sums_keep_largest(struct sums *sums, size_t column)
{
    if (column < sums->size)
        sums->columns[column].sum = sums->columns[column].max;
}

void sums_release(struct sums *sums)
{
    free(sums->columns);
    *sums = (struct sums){0};
}
