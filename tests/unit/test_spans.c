#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/hash.h"
#include "tools/util/cli.h"
#include "tools/util/spans.h"

enum { MOST_SPANS = 200, NO_PLACE = MOST_SPANS };

/* `listed` is in order of place. */
static uint64_t place_by_plain_search(const struct span *listed, size_t count, uint64_t address)
{
    uint64_t latest = 0;
    for (size_t i = 0; i < count; i++) {
        if (listed[i].start <= address && listed[i].start > latest)
            latest = listed[i].start;
    }
    for (size_t i = 0; i < count; i++) {
        if (listed[i].start == latest && (address == latest || address - latest < listed[i].size))
            return listed[i].place;
    }
    return NO_PLACE;
}

static void check_spans(size_t count, unsigned address_bits)
{
    struct span listed[MOST_SPANS];
    struct spans spans = {0};
    uint64_t chance = address_bits;
    for (size_t i = 0; i < count; i++) {
        chance = hash_word(chance + i + 1);
        listed[i] = (struct span){chance >> (64 - address_bits), chance % 5, i, NULL};
    }
    for (size_t i = count; i--;)
        *APPEND(spans.items, spans.count) = listed[i];
    spans_sort(&spans, spans_by_place);
    assert_int_equal(spans.count, count);
    for (size_t i = 0; i < 6 * count; i++) {
        uint64_t address = listed[i / 6].start + i % 6 - 1;
        const struct span *found = spans_find(&spans, address);
        assert_int_equal(found ? found->place : NO_PLACE,
                         place_by_plain_search(listed, count, address));
    }
    free(spans.items);
}

static void a_search_agrees_with_a_plain_one_for_addresses_of_any_width(void **state)
{
    (void)state;
    for (unsigned bits = 1; bits <= 64; bits++) {
        check_spans(bits % 3, bits);
        check_spans(MOST_SPANS, bits);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_search_agrees_with_a_plain_one_for_addresses_of_any_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
