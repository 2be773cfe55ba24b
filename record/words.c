#include "record/words.h"

#include "record/units.h"

enum unit unit_named(const char *name, bool is_metric)
{
    return units_is_bytes(name) ? UNIT_BYTES : unit_of(units_is_time(name), is_metric);
}

static void add_number(struct text *text, double number, enum unit unit)
{
    if (unit == UNIT_TIME) {
        units_add_time(text, number);
    } else if (unit == UNIT_BYTES) {
        units_add_bytes(text, number);
    } else if (unit == UNIT_RATIO || (unit == UNIT_COUNT && number > 0 && number < 100 &&
                                      number != (double)(int)number)) {
        units_add_ratio(text, number);
    } else if (unit == UNIT_COUNT) {
        units_add_count(text, number);
    } else {
        text_add(text, unit == UNIT_NOISE ? "±" : unit == UNIT_CHANGE && number > 0 ? "+" : "");
        units_add_percent(text, number);
    }
}

struct words words_value(struct figure value, enum unit unit)
{
    struct words words;
    struct text text = TEXT_IN(words.text);
    if (!value.present) {
        text_add(&text, "-");
        return words;
    }
    text_add(&text, value.marks & MARK_ESTIMATED ? "~" : "");
    add_number(&text, value.number, unit);
    if (value.marks & MARK_INCOMPLETE)
        text_add(&text, value.marks & MARK_EITHER_WAY ? "?" : "+");
    text_add(&text, value.marks & MARK_PARTIAL ? "*" : "");
    return words;
}

struct words words_time(double ns)
{
    return words_value(figure_real(ns, 0), UNIT_TIME);
}

struct words words_percent(double fraction)
{
    return words_value(figure_real(fraction, 0), UNIT_PERCENT);
}

struct words words_count(size_t count, const char *noun)
{
    struct words words;
    struct text text = TEXT_IN(words.text);
    text_add_unsigned(&text, count);
    TEXT_ADD(&text, " ", noun, count == 1 ? "" : noun[strlen(noun) - 1] == 's' ? "es" : "s");
    return words;
}
