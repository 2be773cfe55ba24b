#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <wchar.h>

#include <cmocka.h>

#include "base/array.h"
#include "base/packer.h"
#include "base/spelling.h"
#include "record/role.h"
#include "record/units.h"

#define ASSERT_GIVES(add, input, expected)     \
    do {                                       \
        char buffer[128];                      \
        struct text text = TEXT_IN(buffer);    \
        add(&text, input);                     \
        assert_string_equal(buffer, expected); \
    } while (0)

static void json_escapes_what_it_must(void **state)
{
    (void)state;
    ASSERT_GIVES(text_add_json, NULL, "null");
    ASSERT_GIVES(text_add_json, "a\"b\\c\n\x7f", "\"a\\\"b\\\\c\\u000a\\u007f\"");
    ASSERT_GIVES(text_add_json, "\xc3\xa9\xf0\x9f\x98\x80", "\"\xc3\xa9\xf0\x9f\x98\x80\"");
    /* Overlong, a surrogate, and cut short. */
    ASSERT_GIVES(text_add_json, "\xc0\xaf", "\"\\ufffd\\ufffd\"");
    ASSERT_GIVES(text_add_json, "\xed\xa0\x80", "\"\\ufffd\\ufffd\\ufffd\"");
    ASSERT_GIVES(text_add_json, "\xe6\x97", "\"\\ufffd\\ufffd\"");
}

static void fill_randomly(char *bytes, size_t length, unsigned *seed)
{
    for (size_t i = 0; i < length; i++)
        bytes[i] = (char)(1 + rand_r(seed) % 255);
    bytes[length] = '\0';
}

static void any_bytes_become_printable_utf8_in_any_room(void **state)
{
    (void)state;
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        char input[13];
        char output[16];
        wchar_t characters[16];
        fill_randomly(input, sizeof(input) - 1, &seed);
        struct text text = text_in(output, 1 + (size_t)rand_r(&seed) % sizeof(output));
        text_add_printable(&text, input);
        size_t count = mbstowcs(characters, output, ARRAY_LENGTH(characters));
        assert_in_range(count, 0, text.capacity - 1);
        for (size_t i = 0; i < count; i++)
            assert_true(characters[i] >= 0xa0 || (characters[i] >= ' ' && characters[i] < 0x7f));
    }
}

static void units_round_to_three_digits(void **state)
{
    (void)state;
    ASSERT_GIVES(units_add_count, 99999, "99999");
    ASSERT_GIVES(units_add_count, 100000, "100k");
    ASSERT_GIVES(units_add_count, 999500, "1.00M");
    ASSERT_GIVES(units_add_count, 1.8e19, "18.0E");
    ASSERT_GIVES(units_add_time, 0, "0");
    ASSERT_GIVES(units_add_time, 999, "999ns");
    ASSERT_GIVES(units_add_time, 9996000, "10.0ms");
    ASSERT_GIVES(units_add_time, 7.2e13, "20.0h");
    ASSERT_GIVES(units_add_ratio, -0.5, "-0.500");
    ASSERT_GIVES(units_add_ratio, 3e-7, "3.0e-7");
    ASSERT_GIVES(units_add_ratio, 1e300, "1.0e300");
    ASSERT_GIVES(units_add_percent, 0.1234, "12.3%");
}

static void roles_drop_numbers_but_not_words(void **state)
{
    (void)state;
    ASSERT_GIVES(role_add_name, "GC Thread#17", "GC Thread#*");
    ASSERT_GIVES(role_add_name, "pool-1-thread-23", "pool-1-thread-*");
    ASSERT_GIVES(role_add_name, "worker7", "worker*");
    ASSERT_GIVES(role_add_name, "C2 CompilerThre", "C2 CompilerThre");
}

static void the_nearest_name_is_near(void **state)
{
    (void)state;
    struct spelling spelling = {.typed = "CYCELS"};
    spelling_offer(&spelling, "instructions");
    assert_string_equal(spelling.nearest, "");
    spelling_offer(&spelling, "cycles");
    spelling_offer(&spelling, "cyclones");
    assert_string_equal(spelling.nearest, "cycles");
}

struct parcel {
    uint64_t number;
    const char *absent;
    const char *string;
    uint64_t last;
};

static void pack_parcel(struct parcel *parcel, struct packer *packer)
{
    PACK(packer, parcel->number);
    PACK_STRING(packer, parcel->absent);
    PACK_STRING(packer, parcel->string);
    PACK(packer, parcel->last);
}

static void what_is_packed_comes_back_and_a_cut_is_noticed(void **state)
{
    (void)state;
    unsigned seed = 2;
    for (int round = 0; round < 500; round++) {
        char string[20];
        char buffer[128];
        fill_randomly(string, (size_t)rand_r(&seed) % sizeof(string), &seed);
        struct parcel sent = {UINT64_MAX - (uint64_t)round, NULL, string, 7};
        struct parcel received = {0};
        struct text text = TEXT_IN(buffer);
        struct arena arena = {0};
        pack_parcel(&sent, &(struct packer){.output = &text});
        struct packer reader = {.input = buffer, .arena = &arena};
        pack_parcel(&received, &reader);
        assert_false(reader.failed);
        assert_true(received.number == sent.number && !received.absent && received.last == 7);
        assert_string_equal(received.string, string);

        buffer[(size_t)rand_r(&seed) % text.length] = '\0';
        reader = (struct packer){.input = buffer, .arena = &arena};
        pack_parcel(&received, &reader);
        assert_true(reader.failed);
        arena_release(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_escapes_what_it_must),
        cmocka_unit_test(any_bytes_become_printable_utf8_in_any_room),
        cmocka_unit_test(units_round_to_three_digits),
        cmocka_unit_test(roles_drop_numbers_but_not_words),
        cmocka_unit_test(the_nearest_name_is_near),
        cmocka_unit_test(what_is_packed_comes_back_and_a_cut_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
