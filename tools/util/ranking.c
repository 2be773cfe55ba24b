#include "tools/util/ranking.h"

#include <stdlib.h>
#include <string.h>

enum { SPARE_PLACES = 64 };

uint64_t ranking_key(struct figure value, bool largest_first)
{
    const uint64_t sign = UINT64_C(1) << 63;
    if (!value.present)
        return UINT64_MAX;
    uint64_t key = (uint64_t)value.integer ^ sign;
    if (!value.whole) {
        /* A double's bits are in the order of its magnitude. */
        memcpy(&key, &value.number, sizeof(key));
        key = value.number < 0 ? ~key : key | sign;
    }
    return largest_first ? ~key : key;
}

struct rules {
    tie_breaker *break_tie;
    void *context;
};

static int compare(const void *left, const void *right, void *context)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    const struct rules *rules = context;
    return a->key != b->key ? COMPARE(a->key, b->key)
                            : rules->break_tie(a->item, b->item, rules->context);
}

void ranking_sort(struct ranked *items, size_t count, size_t wanted, tie_breaker *break_tie,
                  void *context)
{
    struct rules rules = {break_tie, context};
    size_t room = wanted && wanted < count ? 2 * wanted + SPARE_PLACES : count;
    size_t held = room < count ? room : count;
    /* An item that beats the last wanted one moves to the front, which is sorted again when full.
     */
    for (size_t next = held; next < count; next++) {
        if (held == room) {
            qsort_r(items, held, sizeof(*items), compare, &rules);
            held = wanted;
        }
        if (compare(&items[next], &items[wanted - 1], &rules) < 0) {
            struct ranked displaced = items[held];
            items[held++] = items[next];
            items[next] = displaced;
        }
    }
    if (held)
        qsort_r(items, held, sizeof(*items), compare, &rules);
}
