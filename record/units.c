#include "record/units.h"

#include "base/array.h"
#include "base/spelling.h"

struct unit {
    const char *suffix;
    double size;
};

static void add_fixed(struct text *text, double value, unsigned decimals)
{
    uint64_t scale = 1;
    for (unsigned i = 0; i < decimals; i++)
        scale *= 10;
    uint64_t scaled = (uint64_t)(value * (double)scale + 0.5);
    text_add_unsigned(text, scaled / scale);
    if (decimals)
        text_add(text, ".");
    for (scale /= 10; scale; scale /= 10)
        text_add_unsigned(text, scaled / scale % 10);
}

static void add_three_digits(struct text *text, double value)
{
    add_fixed(text, value, (unsigned)(value < 99.95) + (unsigned)(value < 9.995));
}

static void add_with_exponent(struct text *text, double value)
{
    int exponent = 0;
    for (; value >= 9.95 && exponent < 999; exponent++)
        value /= 10;
    for (; value < 0.995; exponent--)
        value *= 10;
    add_fixed(text, value, 1);
    text_add(text, "e");
    text_add_signed(text, exponent);
}

/* In the smallest unit that keeps it under 1000. */
static void add_scaled(struct text *text, double value, const struct unit *units, size_t count)
{
    size_t chosen = 0;
    while (chosen + 1 < count && value / units[chosen].size >= 999.5)
        chosen++;
    if (value / units[chosen].size >= 99999) {
        add_with_exponent(text, value);
        return;
    }
    add_three_digits(text, value / units[chosen].size);
    text_add(text, units[chosen].suffix);
}

static double add_sign(struct text *text, double value)
{
    if (value < 0)
        text_add(text, "-");
    return value < 0 ? -value : value;
}

static const struct unit multiples[] = {{"", 1},     {"k", 1e3},  {"M", 1e6}, {"G", 1e9},
                                        {"T", 1e12}, {"P", 1e15}, {"E", 1e18}};

void units_add_count(struct text *text, double count)
{
    count = add_sign(text, count);
    if (count < 99999.5)
        add_fixed(text, count, 0);
    else
        add_scaled(text, count, multiples, ARRAY_LENGTH(multiples));
}

void units_add_time(struct text *text, double ns)
{
    static const struct unit times[] = {
        {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}};
    ns = add_sign(text, ns);
    if (ns >= 999.5) {
        add_scaled(text, ns, times, ARRAY_LENGTH(times));
        return;
    }
    add_fixed(text, ns, 0);
    text_add(text, ns > 0 ? "ns" : "");
}

void units_add_bytes(struct text *text, double bytes)
{
    bytes = add_sign(text, bytes);
    if (bytes < 999.5)
        add_fixed(text, bytes, 0);
    else
        add_scaled(text, bytes, multiples, ARRAY_LENGTH(multiples));
    text_add(text, bytes > 0 ? "B" : "");
}

void units_add_ratio(struct text *text, double ratio)
{
    ratio = add_sign(text, ratio);
    if (ratio == 0)
        text_add(text, "0");
    else if (ratio < 0.001)
        add_with_exponent(text, ratio);
    else if (ratio < 1)
        add_fixed(text, ratio, ratio < 0.1 ? 4 : 3);
    else
        add_scaled(text, ratio, multiples, ARRAY_LENGTH(multiples));
}

void units_add_percent(struct text *text, double fraction)
{
    double percent = add_sign(text, fraction) * 100;
    if (percent < 999.95)
        add_fixed(text, percent, 1);
    else
        units_add_count(text, percent);
    text_add(text, "%");
}

static bool ends_in(const char *name, const char *ending)
{
    size_t length = strlen(name);
    return length >= strlen(ending) && spelling_same(name + length - strlen(ending), ending);
}

bool units_is_bytes(const char *name)
{
    return ends_in(name, "_bytes");
}

bool units_is_time(const char *name)
{
    static const char *const clocks[] = {"task-clock",    "cpu-clock", "task_clock", "cpu_clock",
                                         "duration_time", "user_time", "system_time"};
    if (ends_in(name, "_ns"))
        return true;
    for (const char *rest = name; *rest; rest++) {
        for (size_t i = 0; i < ARRAY_LENGTH(clocks); i++) {
            /* Modifiers may follow. */
            if (spelling_starts_with(rest, clocks[i]) && strchr(":", rest[strlen(clocks[i])]))
                return true;
        }
    }
    return false;
}
