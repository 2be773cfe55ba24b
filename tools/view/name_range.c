/* From `GC Thread#0` to `GC Thread#7`, the label `GC Thread#0..7`. */
#include <ctype.h>
#include <stdlib.h>

#include "tools/util/cli.h"
#include "tools/view/view_state.h"

enum { MAX_NUMBERS = 4, MAX_DIGITS = 18 };

struct number {
    uint64_t value;
    int digits; /* leading zeros included */
};

struct name_range {
    struct number least[MAX_NUMBERS], most[MAX_NUMBERS];
    bool open[MAX_NUMBERS]; /* a name had something there that is no small number */
};

struct name_range *name_range_add(struct name_range *range, const char *role, const char *name)
{
    bool first = !range;
    if (first)
        range = must_allocate(1, sizeof(*range));
    for (size_t i = 0; *role && *name && i < MAX_NUMBERS; role++) {
        if (*role != '*') {
            name++;
            continue;
        }
        struct number number = {0};
        for (; isdigit((unsigned char)*name); name++, number.digits++)
            number.value = number.value * 10 + (uint64_t)(*name - '0');
        name += !number.digits;
        range->open[i] = range->open[i] || !number.digits || number.digits > MAX_DIGITS;
        if (first || number.value < range->least[i].value)
            range->least[i] = number;
        if (first || number.value > range->most[i].value)
            range->most[i] = number;
        i++;
    }
    return range;
}

static void add_number(struct text *text, struct number number)
{
    char buffer[24];
    struct text digits = TEXT_IN(buffer);
    text_add_unsigned(&digits, number.value);
    if ((size_t)number.digits > digits.length)
        text_add_repeated(text, '0', (size_t)number.digits - digits.length);
    text_add(text, buffer);
}

char *name_range_label(const struct name_range *range, const char *role)
{
    size_t size = strlen(role) + (size_t)MAX_NUMBERS * (2 * MAX_DIGITS + 2) + 1;
    struct text label = text_in(must_allocate(size, 1), size);
    for (size_t i = 0; *role; role++) {
        size_t number = *role == '*' ? i++ : MAX_NUMBERS;
        if (number >= MAX_NUMBERS || range->open[number]) {
            text_add_bytes(&label, role, 1);
            continue;
        }
        add_number(&label, range->least[number]);
        if (range->most[number].value != range->least[number].value) {
            text_add(&label, "..");
            add_number(&label, range->most[number]);
        }
    }
    return label.data;
}
