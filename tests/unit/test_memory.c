#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/sparse.h"

enum { WORDS = SPARSE_PAGES * SPARSE_PAGE_WORDS };

static void pages_are_fresh_and_apart_within_the_reserve_and_past_it(void **state)
{
    (void)state;
    enum { COUNT = 100 };
    unsigned char *pieces[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        size_t size = 1 + i * 3001;
        assert_non_null(pieces[i] = (i % 2 ? pages_map : pages_map_thinly)(size));
        assert_int_equal(pieces[i][0] | pieces[i][size - 1], 0);
        memset(pieces[i], (int)i + 1, size);
        if (i % 3 == 0)
            pages_unmap(pieces[i], size);
    }
    for (size_t i = 0; i < COUNT; i++) {
        if (i % 3)
            assert_true(pieces[i][0] == i + 1 && pieces[i][i * 3001] == i + 1);
    }
    assert_null(pages_map(SIZE_MAX));
}

static void a_sparse_array_acts_as_a_plain_one(void **state)
{
    (void)state;
    static struct sparse array;
    unsigned seed = 1;
    for (int round = 0; round < 5; round++) {
        uintptr_t *plain = calloc(WORDS, sizeof(*plain));
        size_t index = (size_t)rand_r(&seed) % WORDS;
        for (int step = 0; step < 300; step++) {
            *sparse_word(&array, index) = plain[index] = (uintptr_t)rand_r(&seed);
            index = (index + (size_t)rand_r(&seed) % (step % 50 == 49 ? WORDS : 3)) % WORDS;
        }
        for (size_t i = 0; i < WORDS; i++)
            assert_true(sparse_get(&array, i) == plain[i]);
        assert_null(sparse_word(&array, WORDS));
        assert_int_equal(sparse_get(&array, SIZE_MAX), 0);
        sparse_clear(&array);
        free(plain);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_are_fresh_and_apart_within_the_reserve_and_past_it),
        cmocka_unit_test(a_sparse_array_acts_as_a_plain_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
