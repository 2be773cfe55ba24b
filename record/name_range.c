#include "record/name_range.h"

void name_range_widen(struct name_range *range, const char *role, const char *name)
{
    for (size_t i = 0; *role && *name && i < RANGE_MOST_NUMBERS; role++) {
        if (*role != '*') {
            name++;
            continue;
        }
        const char *start = name;
        struct name_number number = {.value = text_read_unsigned(&name)};
        number.digits = (size_t)(name - start);
        name += !number.digits;
        range->open[i] = range->open[i] || !number.digits || number.digits > RANGE_MOST_DIGITS;
        if (!range->has_names || number.value < range->least[i].value)
            range->least[i] = number;
        if (!range->has_names || number.value > range->most[i].value)
            range->most[i] = number;
        i++;
    }
    range->has_names = true;
}

static void add_number(struct text *text, struct name_number number)
{
    char buffer[24];
    struct text digits = TEXT_IN(buffer);
    text_add_unsigned(&digits, number.value);
    if (number.digits > digits.length)
        text_add_repeated(text, '0', number.digits - digits.length);
    text_add(text, buffer);
}

void name_range_add_label(struct text *label, const struct name_range *range, const char *role)
{
    for (size_t i = 0; *role; role++) {
        size_t number = *role == '*' ? i++ : RANGE_MOST_NUMBERS;
        if (number >= RANGE_MOST_NUMBERS || range->open[number]) {
            text_add_bytes(label, role, 1);
            continue;
        }
        add_number(label, range->least[number]);
        if (range->most[number].value != range->least[number].value) {
            text_add(label, "..");
            add_number(label, range->most[number]);
        }
    }
}
