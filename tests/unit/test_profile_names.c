#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tools/symbols/go_functions.h"
#include "tools/watcher/code_map.h"

enum { PAGES = 40, ROUNDS = 3000 };

static const char *const paths[] = {"[a]", "[b]", "[c]", "[d]"};

static void the_latest_mapping_of_each_address_holds(void **state)
{
    (void)state;
    unsigned seed = 1;
    struct code_map map = {0};
    struct code_files files = {0};
    const char *expected[PAGES] = {0};
    uint64_t offsets[PAGES] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = (uint64_t)rand_r(&seed) % PAGES;
        uint64_t end = start + 1 + (uint64_t)rand_r(&seed) % (PAGES - start) % 12;
        struct mapping mapping = {start, end, (uint64_t)round * 100, .path = paths[round % 4]};
        code_map_add(&map, &mapping);
        for (uint64_t page = start; page < end; page++) {
            expected[page] = mapping.path;
            offsets[page] = mapping.offset + page - start;
        }
        for (uint64_t page = 0; page < PAGES; page++)
            assert_string_equal(code_map_find(&map, &files, page).library,
                                expected[page] ? expected[page] : "[unknown]");
        for (size_t i = 0; i < map.count; i++)
            assert_int_equal(map.mappings[i].offset, offsets[map.mappings[i].start]);
    }
    code_map_clear(&map);
    code_files_release(&files);
}

/* One function of 0x20 bytes at 0x1010. */
static const struct go_table {
    uint32_t magic;
    uint8_t sizes[4];
    uint64_t header[8];
    uint32_t entries[4];
    uint32_t details[2];
    char names[16];
} go_table = {
    0xfffffff1,
    {0, 0, 1, 8},
    {1, 0, 0x1000, offsetof(struct go_table, names), 0, 0, 0, offsetof(struct go_table, entries)},
    {0x10, 16, 0x30, 0},
    {0x10, 0},
    "main.solve"};

static void count_if_right(void *count, const char *symbol, uint64_t start, uint64_t size)
{
    *(int *)count += strcmp(symbol, "main.solve") == 0 && start == 0x1010 && size == 0x20;
}

/* The sanitizers' builds would see a read outside the table. */
static void a_damaged_go_table_is_read_within_its_bounds(void **state)
{
    (void)state;
    int right = 0;
    struct go_text text = {0x1000, 0x30};
    assert_true(go_functions_visit((const char *)&go_table, sizeof(go_table), text, count_if_right,
                                   &right));
    assert_int_equal(right, 1);
    unsigned seed = 1;
    for (int round = 0; round < 10 * ROUNDS; round++) {
        size_t size = sizeof(go_table) - (size_t)rand_r(&seed) % 24;
        char *bytes = malloc(size);
        assert_non_null(bytes);
        memcpy(bytes, &go_table, size);
        for (int i = 0; i < 2; i++)
            bytes[(size_t)rand_r(&seed) % size] = (char)rand_r(&seed);
        go_functions_visit(bytes, size, text, count_if_right, &right);
        free(bytes);
    }
    assert_in_range(right, ROUNDS / 10, 10 * ROUNDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_latest_mapping_of_each_address_holds),
        cmocka_unit_test(a_damaged_go_table_is_read_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
