#include "tools/util/moments.h"

#include <math.h>
#include <stdlib.h>

#include "tools/util/cli.h"

union number {
    int64_t whole;
    double real;
};

struct __attribute__((packed)) first_value {
    union number number;
    uint8_t marks;
    bool present : 1;
    bool has_fraction : 1;
};

/* Welford's running mean and sum of squared deviations. */
struct moments {
    union number min, max;
    double mean_over_min; /* so that counts beyond 53 bits keep their differences */
    double squares;
    uint32_t count;
    uint8_t marks;
    bool has_fractions;
};

/* A long double holds any count exactly. */
static long double widen(union number number, bool is_real)
{
    return is_real ? number.real : (long double)number.whole;
}

static union number narrow(long double number, bool is_real)
{
    return is_real ? (union number){.real = (double)number}
                   : (union number){.whole = (int64_t)number};
}

static void moments_add(struct moments *moments, struct figure value, uint32_t times)
{
    long double number = value.whole ? (long double)value.integer : value.number;
    long double min = moments->count ? widen(moments->min, moments->has_fractions) : number;
    long double max = moments->count ? widen(moments->max, moments->has_fractions) : number;
    long double step = number - min - moments->mean_over_min;
    long double shift = step * times / (moments->count + times);
    moments->squares += (double)(step * shift * moments->count);
    moments->mean_over_min =
        (double)(moments->mean_over_min + shift + (number < min ? min - number : 0));
    moments->count += times;
    moments->marks |= value.marks;
    moments->has_fractions |= !value.whole;
    moments->min = narrow(number < min ? number : min, moments->has_fractions);
    moments->max = narrow(number > max ? number : max, moments->has_fractions);
}

static struct moments moments_of(const struct observations *observations, size_t quantity)
{
    if (quantity >= observations->size)
        return (struct moments){0};
    if (observations->has_moments)
        return observations->moments[quantity];
    struct first_value first = observations->firsts[quantity];
    return (struct moments){.min = first.number,
                            .max = first.number,
                            .count = first.present,
                            .marks = first.marks,
                            .has_fractions = first.has_fraction};
}

size_t observations_count(const struct observations *observations, size_t quantity)
{
    return moments_of(observations, quantity).count;
}

static void make_moments(struct observations *observations)
{
    struct moments *moments = must_allocate(observations->size, sizeof(*moments));
    for (size_t i = 0; i < observations->size; i++)
        moments[i] = moments_of(observations, i);
    free(observations->firsts);
    observations->moments = moments;
    observations->has_moments = true;
}

void observations_add(struct observations *observations, size_t quantity, size_t quantity_count,
                      struct figure value)
{
    if (!value.present)
        return;
    if (quantity >= observations->size) {
        observations->firsts = must_extend(observations->firsts, observations->size, quantity_count,
                                           observations->has_moments ? sizeof(struct moments)
                                                                     : sizeof(struct first_value));
        observations->size = (uint32_t)quantity_count;
    }
    if (!observations->has_moments && observations->firsts[quantity].present)
        make_moments(observations);
    if (observations->has_moments) {
        moments_add(&observations->moments[quantity], value, 1);
        return;
    }
    union number number =
        value.whole ? (union number){.whole = value.integer} : (union number){.real = value.number};
    observations->firsts[quantity] =
        (struct first_value){number, (uint8_t)value.marks, true, !value.whole};
}

static struct figure moments_value(const struct moments *moments, union number number)
{
    return moments->has_fractions ? figure_real(number.real, moments->marks)
                                  : figure_whole(number.whole, moments->marks);
}

struct summary observations_summary(const struct observations *observations, size_t quantity,
                                    size_t zeros, unsigned marks)
{
    struct moments moments = moments_of(observations, quantity);
    if (!moments.count)
        return (struct summary){0};
    moments.marks |= marks;
    if (zeros)
        moments_add(&moments, figure_whole(0, 0), (uint32_t)zeros);
    struct summary summary = {.min = moments_value(&moments, moments.min),
                              .max = moments_value(&moments, moments.max),
                              .runs = moments.count};
    summary.mean = moments.squares == 0
                       ? summary.min
                       : figure_real(summary.min.number + moments.mean_over_min, moments.marks);
    if (moments.count > 1)
        summary.deviation = figure_real(sqrt(moments.squares / (moments.count - 1)), moments.marks);
    return summary;
}

void observations_release(struct observations *observations)
{
    free(observations->firsts);
}
